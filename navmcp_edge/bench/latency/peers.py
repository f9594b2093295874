"""Times the usual ways to run each model beside ours: same computer, same threads, same run."""

from __future__ import annotations

import gc
import shutil
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property, partial
from typing import TYPE_CHECKING

from navmcp_edge.assembly.models import Models
from navmcp_edge.bench.latency.classifier_peer import TransformersClassifier, auc
from navmcp_edge.bench.latency.detector_peer import TransformersDetector, detect, race
from navmcp_edge.bench.latency.known import SUBJECTS, Quiz, quizzes
from navmcp_edge.bench.latency.summarizer_peers import (
    Chat,
    Gguf,
    ask_each,
    carries_template,
    chat_handler,
    first_word,
    llama_server,
)
from navmcp_edge.core.errors import NavmcpError
from navmcp_edge.core.geometry import Floats
from navmcp_edge.core.household import FURNISHINGS
from navmcp_edge.core.records import Json
from navmcp_edge.core.sensing import Image
from navmcp_edge.core.settings import Settings
from navmcp_edge.models.store import check, chosen_model

if TYPE_CHECKING:
    from navmcp_edge.bench.latency.robotnav_peer import Exporter

_ROBOTNAV_STEPS = 3

Contest = Callable[[], Json]
"""Gives at least `ours_s` and `peer_s`."""


class Peers:
    def __init__(self, settings: Settings, models: Models, rounds: int = 9) -> None:
        self._settings, self._models, self._rounds = settings, models, rounds
        self._quizzes = quizzes(settings.robot.camera.colour_size)
        self._picture = self._quizzes[0].image

    def contests(self, exporter: Callable[[], Exporter]) -> dict[str, Contest]:
        """`exporter` imports RobotNav's, which may fail for want of torch."""
        return {
            "detector": self.detector,
            "classifier": self.classifier,
            "summarizer": self.handler,
            "llama_server": self.server,
            "robotnav": lambda: self.robotnav(exporter()),
        }

    def detector(self) -> Json:
        chosen, labels = self._settings.models, list(FURNISHINGS)
        peer = TransformersDetector(chosen_model(chosen, "detector"), chosen.threads)

        def with_labels(words: Sequence[str]) -> Json:
            ours = partial(detect, self._models.detector, self._picture, words)
            return race(ours, partial(peer.detect, self._picture, words), self._rounds)

        # The peer embeds the labels again for every frame. With one label, that part of our lead is left out.
        return with_labels(labels) | {"labels": len(labels), "one_label": with_labels(labels[:1]), "peer": peer.version}

    def classifier(self) -> Json:
        chosen, classifier, labels = self._settings.models, self._models.classifier, list(SUBJECTS.values())
        peer = TransformersClassifier(chosen_model(chosen, "classifier"), labels, chosen.threads)

        def ours(image: Image) -> Floats:
            return classifier.score(classifier.encode(image), labels)

        timing = race(partial(ours, self._picture), partial(peer.score, self._picture), self._rounds)
        return timing | {"our_auc": auc(ours), "peer_auc": auc(peer.score)}

    def handler(self) -> Json:
        return self._against(chat_handler(self._gguf[0]), self._quizzes)

    def server(self) -> Json:
        if (program := shutil.which("llama-server")) is None:
            raise NavmcpError("llama-server is not on PATH")
        files = self._gguf[0]
        return self._against(
            llama_server(program, files, has_template=carries_template(files.model)), self._quizzes[:1]
        )

    def robotnav(self, exporter: Exporter) -> Json:
        from navmcp_edge.bench.latency.robotnav_peer import time_robotnav

        timing = time_robotnav(self._settings.models.threads, min(self._rounds, _ROBOTNAV_STEPS), exporter=exporter)
        return timing | {side: round(statistics.median(timing[side]), 5) for side in ("ours_s", "peer_s")}

    @cached_property
    def _gguf(self) -> tuple[Gguf, int | None]:
        chosen = self._settings.models
        if chosen.summarizer and chosen.projector:
            return Gguf(chosen.summarizer, chosen.projector, chosen.threads), None
        folder = chosen_model(chosen, "summarizer")
        manifest = check(folder, "summarizer")
        files, side_px = manifest.variants[0].files, manifest.settings.get("picture_px")
        gguf = Gguf(folder / files["model"], folder / files["projector"], chosen.threads)
        return gguf, side_px if isinstance(side_px, int) else None

    def _against(self, peer: AbstractContextManager[Chat], asked: Sequence[Quiz]) -> Json:
        """They take turns, a picture each. The seconds are for one picture."""
        ours_s, peer_s, cached = 0.0, 0.0, 0
        answers: list[Json] = []
        with peer as chat:
            for quiz in asked:
                seconds, theirs, hits = ask_each(chat, quiz.image, self._gguf[1], list(quiz.answers))
                began_t = time.perf_counter()
                replies = self._models.summarizer.read(quiz.image, list(quiz.answers))
                ours_s, peer_s, cached = ours_s + time.perf_counter() - began_t, peer_s + seconds, cached + hits
                answers += [
                    {
                        "question": query.text,
                        "known": known,
                        "ours": first_word(reply.text),
                        "peer": answer,
                        "our_confidence": round(max(reply.probabilities), 2),
                    }
                    for (query, known), reply, answer in zip(quiz.answers.items(), replies, theirs, strict=True)
                ]
        pairs = {"same_answers": ("ours", "peer"), "ours_right": ("ours", "known"), "peer_right": ("peer", "known")}
        counts = {name: sum(each[one] == each[other] for each in answers) for name, (one, other) in pairs.items()}
        timing = {"ours_s": round(ours_s / len(asked), 5), "peer_s": round(peer_s / len(asked), 5)}
        return timing | counts | {"peer_cached_tokens": cached, "answers": answers}


def compare(contests: Mapping[str, Contest], say: Callable[[str], None]) -> Json:
    """A peer that is missing or fails is named with the reason, and has no speed-up."""
    peers: Json = {}
    for name, contest in contests.items():
        say(f"Against a peer: {name}")
        try:
            peers[name] = contest()
        except ModuleNotFoundError as error:
            peers[name] = {"skipped": f"{error.name} is not installed; the `parity` extra has the peers' libraries"}
        except Exception as error:  # These are other people's libraries, and minutes of results are at stake.
            peers[name] = {"skipped": " ".join(str(error).split())[:300] or type(error).__name__}
        gc.collect()
    return {"speedup": {name: speedup(timing) for name, timing in peers.items()}, "peers": peers}


def speedup(timing: Json) -> float | None:
    return None if "skipped" in timing else round(float(timing["peer_s"] / timing["ours_s"]), 2)
