"""What the peers are asked, and how recall is counted."""

import json
import sys

import numpy as np
import pytest

from navmcp_edge.bench.latency import recall
from navmcp_edge.bench.latency.classifier_peer import auc
from navmcp_edge.bench.latency.known import SUBJECTS, crops, drawing_quiz, quizzes
from navmcp_edge.bench.latency.summarizer_peers import Gguf, ask_each, llama_server
from navmcp_edge.bench.latency.treadmill import picture
from navmcp_edge.core.errors import BadInput, ModelError
from navmcp_edge.core.profile import RobotProfile
from navmcp_edge.sim.gltf import save_scene
from tests.support.scenes import block, rooms
from tests.support.standins import PaintDetector, paint

QUESTIONS = list(drawing_quiz((64, 36)).answers)


def test_forty_questions_each_have_a_known_answer_among_their_options():
    known = [pair for quiz in quizzes((64, 36)) for pair in quiz.answers.items()]
    assert len(known) == 40 and all(answer in query.options for query, answer in known)


def test_the_auc_is_1_for_a_scorer_that_knows_and_a_half_for_one_that_does_not():
    subjects = (subject for _, subject in crops())
    assert auc(lambda _: np.array(list(SUBJECTS.values())) == next(subjects)) == 1
    assert auc(lambda _: np.ones(len(SUBJECTS))) == 0.5


def test_a_peer_is_asked_all_eight_questions_about_one_picture_and_its_first_words_are_kept():
    requests = []

    def chat(request):
        requests.append(request["messages"][0]["content"])
        return {"choices": [{"message": {"content": " Grey, I"}}], "timings": {"cache_n": 10}}

    _, answers, cached = ask_each(chat, picture((64, 36)), 32, QUESTIONS)
    assert (answers, cached) == (["gray"] * 8, 80)
    assert [text["text"] for _, text in requests[1:]] == [query.text for query in QUESTIONS]
    assert len({shown["image_url"]["url"] for shown, _ in requests[1:]}) == 1


def test_a_llama_server_that_will_not_start_is_quoted(tmp_path):
    program = tmp_path / "llama-server"
    program.write_text(f"#!{sys.executable}\nraise SystemExit('unknown projector type')\n")
    program.chmod(0o755)
    server = llama_server(str(program), Gguf(tmp_path, tmp_path, 1), has_template=False)
    with pytest.raises(ModelError, match="unknown projector type"), server:
        pass


def test_recall_counts_only_objects_in_view_and_only_boxes_with_the_right_label_and_place(tmp_path):
    things = [("sofa", 2.0, 3.5), ("bed", 4.6, 0.5)]  # The bed is behind the wall.
    scene = rooms(door_m=0.01, extras=[block(x, y, (0.8, 0.8, 0.6), paint(label)) for label, x, y in things])
    save_scene(scene, tmp_path / "flat.glb")
    objects = [{"label": name, "low": [x - 0.4, y - 0.4, 0], "high": [x + 0.4, y + 0.4, 0.6]} for name, x, y in things]
    truth = {"rooms": [{"name": "lounge", "box": [0, 0, 4, 4]}], "objects": objects}
    (tmp_path / "flat.truth.json").write_text(json.dumps(truth))
    ((scene_file, read),) = recall.read_truths(tmp_path).items()
    shown = recall.views(scene_file, read, RobotProfile(camera={"colour_size": (160, 90)}), 3)

    def right(image, labels):
        return recall.detect(PaintDetector(), image, labels)

    detectors = {
        "right": right,
        "mislabelled": lambda image, labels: right(image, labels[::-1]),
        "misplaced": lambda *_: (np.array([[0, 0, 0.01, 0.01]]), np.array([[0, 0.6]])),
    }
    scored = recall.score(shown, ["bed", "sofa"], detectors, [0.5, 0.7])
    assert (scored["views"], scored["objects"]) == (3, 3)
    assert [(row["recall"], row["false_boxes"]) for row in scored["results"][::2]] == [(1, 0), (0, 1), (0, 1)]
    assert {row["recall"] for row in scored["results"][1::2]} == {0}


def test_a_folder_without_usable_truth_is_refused(tmp_path):
    with pytest.raises(BadInput, match=r"has no NAME\.truth\.json"):
        recall.read_truths(tmp_path)
    (tmp_path / "home.truth.json").write_text("{}")
    with pytest.raises(BadInput, match="not a truth file"):
        recall.read_truths(tmp_path)
