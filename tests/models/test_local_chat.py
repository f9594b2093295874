import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from navmcp_export import export_summarizer
from navmcp_export.defaults import ensure_models

from navmcp_edge.agent.context import compact, count_tokens
from navmcp_edge.agent.planners import wording
from navmcp_edge.agent.tools.schemas import TOOLS
from navmcp_edge.core.chat import ChatFailure, Exchange, Prompt
from navmcp_edge.core.errors import ModelError
from navmcp_edge.models.chat_llama import ChatLlama
from navmcp_edge.models.local_chat import LocalChat
from navmcp_edge.models.store import ModelStore
from tests.support.checkpoints import noise, tiny_smolvlm
from tests.support.endpoints import desk

SIDE = {
    "type": "object",
    "properties": {"side": {"enum": ["left", "right"]}, "why": {"type": "string", "minLength": 12, "maxLength": 12}},
    "required": ["side", "why"],
}


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    """Of a tiny model with random weights, so that any sense in a reply is the grammar's."""
    folder = tmp_path_factory.mktemp("planner")
    export_summarizer(str(tiny_smolvlm(folder / "source")), folder / "bundle")
    return folder / "bundle"


def chat(source):
    return LocalChat(source, None, threads=1, context_tokens=4096)


def ask(model, text="Which way?", picture=None, reply_tokens=200):
    return model.complete(Prompt("Reply in JSON.", text, reply_tokens, picture, schema=SIDE), Exchange())


def test_a_reply_fits_the_schema_and_depends_on_this_prompt_alone(bundle):
    model = chat(bundle)
    first = ask(model)
    assert json.loads(first.text, strict=False)["side"] in ("left", "right")
    assert ask(model, "Which way now, then?") != first
    assert ask(model) == first
    assert ask(model, reply_tokens=3).cut_off


def test_a_prompt_too_long_or_a_picture_without_a_projector_is_named(bundle):
    model = chat(bundle / "model.q8_0.gguf")
    for fault, request in {"too_long": {"text": "far " * 400}, "no_pictures": {"picture": noise(9, 9)}}.items():
        with pytest.raises(ChatFailure) as failure:
            ask(model, **request)
        assert failure.value.fault == fault


def test_a_projector_whose_marks_the_model_lacks_does_not_end_the_process(bundle):
    with pytest.raises(ChatFailure, match="lacks the tokens"):
        ask(chat(bundle), picture=noise(90, 160))


def test_an_abandoned_request_stops_and_the_next_one_runs(bundle):
    model, abandoned = chat(bundle), Exchange()
    abandoned.over.set_result(None)
    with pytest.raises(ChatFailure):
        model.complete(Prompt("", "Which way?", 200, schema=SIDE), abandoned)
    assert not ask(model).cut_off


def test_a_bare_gguf_file_is_used_with_its_own_chat_template(bundle, tmp_path, monkeypatch):
    bare = shutil.copy(bundle / "model.q8_0.gguf", tmp_path / "bare.gguf")
    with pytest.raises(ModelError, match="no chat template"):
        chat(bare).load()
    template = "<|im_start|>[{{ messages[0].content[0].text }}]{% if add_generation_prompt %}Robot:{% endif %}"
    rewrite = [sys.executable, "-m", "gguf.scripts.gguf_new_metadata", "--chat-template", template]
    subprocess.run([*rewrite, bare, tmp_path / "tuned.gguf"], check=True, capture_output=True)
    model, prompts, read = chat(tmp_path / "tuned.gguf"), [], ChatLlama.read
    monkeypatch.setattr(ChatLlama, "read", lambda self, tokens: (prompts.append(tokens), read(self, tokens)))
    ask(model, "<|im_start|>?")
    llama = model.load()
    assert llama.text(prompts[0]) == "[Reply in JSON.\n\n<|im_start|>?]Robot:"
    assert prompts[0].count(*llama.tokenize("<|im_start|>", special=True)) == 1


def test_a_model_too_small_to_plan_leaves_the_mission_to_the_rules(bundle, tmp_path):
    with desk(tmp_path, kind="local", model=str(bundle)) as at:
        assert (at.turn().planner, at.planner.uplink_bytes) == ("rules", 0)
        assert "context holds 1024 tokens" in at.reports[-1]


@pytest.mark.slow
@pytest.mark.models
def test_the_real_model_writes_a_call_sees_a_picture_and_counts_fewer_tokens_than_are_estimated():
    ensure_models(ModelStore())
    model = chat(ModelStore().summarizer_dir)
    prompt = Prompt("Reply with a call.", 'Question: "What colour is the sofa?"', 80, schema=wording.call_schema())
    assert wording.read_call(model.complete(prompt, Exchange())).tool in TOOLS
    colours = {"enum": ["red", "blue", "green"]}
    blue = np.full((252, 448, 3), (20, 40, 230), np.uint8)
    assert "blue" in model.complete(Prompt("", "What color is this?", 9, blue, schema=colours), Exchange()).text
    journey = compact([{"id": 17, "name": "sofa", "keyframe": "k123", "seen": "2.4 m 31 deg left"}] * 9)
    for text in (wording.rules("plain"), compact(wording.functions()), journey, "沙发是什么颜色的"):
        assert len(model.load().tokenize(text)) <= count_tokens(text)
