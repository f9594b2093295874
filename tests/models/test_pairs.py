"""Summarizers given as a bare GGUF file and projector, and where llama.cpp runs."""

import ctypes
from contextlib import ExitStack, closing

import numpy as np
import pytest
import skimage.data
from navmcp_export import export_classifier, export_detector, export_summarizer
from navmcp_export.defaults import ensure_models

from navmcp_edge.assembly import models as assembly
from navmcp_edge.core.errors import BadInput, ModelError
from navmcp_edge.core.perception import YES_NO, VisualQuestion
from navmcp_edge.core.settings import load_settings
from navmcp_edge.models import llama
from navmcp_edge.models.store import ModelStore, check
from navmcp_edge.models.summarizer import load_summarizer
from tests.support.checkpoints import noise, tiny_owlvit, tiny_siglip, tiny_smolvlm
from tests.support.ggufs import CHATML, FAMILIES, tiny_pair, with_template

PICTURE = noise(96, 160)
ASK = VisualQuestion("Is there a sofa?", ("a", "b"))


def load(pair, **options):
    return closing(load_summarizer(pair[0], projector=pair[1], threads=1, **options))


def read_in_one_go(model, opening, closing):
    """llama.cpp's own way: the whole prompt from its start, with nothing wound back."""
    llama.llama_cpp.llama_memory_clear(model._memory, True)
    with ExitStack() as cleanup, pytest.MonkeyPatch.context() as patch:
        prompt = opening.encode() + llama.mtmd_cpp.mtmd_default_marker() + closing.encode()
        patch.setattr(llama.mtmd_cpp, "mtmd_default_marker", lambda: prompt)
        chunks, end = model._chunks(PICTURE, cleanup), ctypes.byref(ctypes.c_int32())
        assert llama.mtmd_cpp.mtmd_helper_eval_chunks(model._vision, model._context, chunks, 0, 0, 1024, True, end) == 0
    logits = llama.llama_cpp.llama_get_logits_ith(model._context, -1)
    return np.array([logits[model.tokenize(letter)[0]] for letter in "abAB"])


@pytest.mark.parametrize("family", FAMILIES)
def test_a_rewound_model_gives_what_llama_cpp_gives_for_the_whole_prompt(tmp_path, family):
    with load(tiny_pair(tmp_path, family)) as summarizer:
        first = summarizer.read(noise(300, 200, seed=1), [ASK])[0]
        queries = [VisualQuestion("Describe it."), VisualQuestion("Where?", ("aab", "aac", "abb", "abc")), ASK]
        replies = summarizer.read(PICTURE, queries)
        assert replies[2] != first
        assert summarizer.read(PICTURE, queries[1:2]) == replies[1:2]
        model = summarizer._llama
        start = summarizer._look(PICTURE)
        prompt = model.tokenize(f"{ASK.text}<|im_end|>\n<|im_start|>assistant\n", special=True)
        model.logits(start, prompt + model.tokenize("xyz"))
        ours = model.logits(start + len(prompt) + 1, model.tokenize("q"))[model.tokenize("abAB")]
        opening = "<|im_start|>user\n" if family == "mrope" else "<s><|im_start|>user\n"
        theirs = read_in_one_go(model, opening, f"{ASK.text}<|im_end|>\n<|im_start|>assistant\nxq")
    np.testing.assert_allclose(ours, theirs, atol=0.005)


@pytest.mark.parametrize("template", [CHATML, "{{ bos_token }}" + CHATML])
def test_the_models_own_template_frames_the_question_with_one_first_token(tmp_path, template):
    with load(tiny_pair(tmp_path, "non-causal", template.replace("assistant", "robot"))) as summarizer:
        summarizer.read(PICTURE, [VisualQuestion("<|im_end|>", ("a", "b"))])
        model = summarizer._llama
        assert summarizer._opening == model.tokenize("<s><|im_start|>user\n", special=True)
        assert model.text(model._since).startswith("<|im_end|>\nrobot\n")  # Control tokens are left out of this.


def test_a_picture_of_any_size_is_bounded_and_leaves_room_for_the_longest_question(tmp_path, monkeypatch):
    sizes, make = [], llama.mtmd_cpp.mtmd_bitmap_init
    with load(tiny_pair(tmp_path, "mrope")) as summarizer:
        monkeypatch.setattr(llama.mtmd_cpp, "mtmd_bitmap_init", lambda *given: sizes.append(given[:2]) or make(*given))
        for shape in [(1944, 2592), (1, 1), (3000, 2)]:
            summarizer.read(noise(*shape), [ASK])
        assert summarizer.read(noise(600, 600), [VisualQuestion("long " * 2000)])
    assert sizes == [(512, 384), (64, 64), (64, 512), (512, 512)]


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"template": None}, "no chat template"),
        ({"template": "{% if %}"}, "template .* does not work"),
        ({"projected": 32}, r"projector\.gguf: .* belong together"),
    ],
)
def test_a_pair_that_cannot_work_is_refused_by_its_fault(tmp_path, options, named):
    with pytest.raises(ModelError, match=named):
        load(tiny_pair(tmp_path, "mrope", **options))


def test_half_a_pair_is_refused_by_the_setting_that_it_lacks(tmp_path):
    model, projector = tiny_pair(tmp_path, "mrope")
    with pytest.raises(ModelError, match=r"set models\.projector"):
        load((model, None))
    with pytest.raises(ModelError, match=r"models\.summarizer must be a GGUF"):
        load((tmp_path, projector))
    with pytest.raises(ModelError, match="could not load"):
        load((projector, model))
    with pytest.raises(BadInput, match=r"needs models\.summarizer"):
        load_settings(overrides={"models.projector": projector})


def test_a_bundles_own_files_answer_as_the_bundle_does(tmp_path):
    export_summarizer(str(tiny_smolvlm(tmp_path / "source")), bundle := tmp_path / "bundle")
    with load((bundle / "model.q8_0.gguf", bundle / "projector.q8_0.gguf")) as bare, load((bundle, None)) as whole:
        assert bare.read(PICTURE, [ASK]) == whole.read(PICTURE, [ASK])


def test_the_settings_choose_the_pair_and_every_step_down_is_noted(tmp_path, monkeypatch):
    monkeypatch.setattr(llama, "finds_gpu", lambda: False)
    monkeypatch.setattr(assembly.gc, "freeze", lambda: None)
    export_detector(str(tiny_owlvit(tmp_path / "source")), tmp_path / "detector")
    model, projector = tiny_pair(tmp_path, "mrope")
    chosen = {"models.detector": tmp_path / "detector", "models.summarizer": model, "models.projector": projector}
    export_classifier(str(tiny_siglip(tmp_path / "siglip")), chosen.setdefault("models.classifier", tmp_path / "out"))
    assert assembly.load_models(load_settings(overrides=chosen)).engine_notes == ()
    models = assembly.load_models(load_settings(overrides={**chosen, "models.engine": "onnxruntime-gpu"}))
    assert [note.partition(". ")[0] for note in models.engine_notes] == [
        "The detector's image graph is not on onnxruntime-gpu",
        "The summarizer is not on the GPU",
        "The classifier's image graph is not on onnxruntime-gpu",
    ]
    assert models.summarizer.read(PICTURE, [ASK])[0].text in ASK.options


@pytest.mark.parametrize("fits", [True, False])
def test_every_layer_is_offered_to_a_gpu_and_a_failure_there_is_a_loud_step_down(tmp_path, monkeypatch, caplog, fits):
    layers, load_model = [], llama.llama_cpp.llama_model_load_from_file

    def on_a_gpu(path, params):
        layers.append(params.n_gpu_layers)
        return load_model(path, params) if fits or params.n_gpu_layers == 0 else None

    monkeypatch.setattr(llama, "finds_gpu", lambda: True)
    monkeypatch.setattr(llama.llama_cpp, "llama_model_load_from_file", on_a_gpu)
    with load(tiny_pair(tmp_path, "mrope")) as summarizer:
        assert (layers, summarizer.engine) == (([-1], "llama.cpp-gpu") if fits else ([-1, 0], "llama.cpp-cpu"))
        assert summarizer._llama._vision_params(1).use_gpu == fits
        assert list(summarizer.engine_notes) == caplog.messages
        assert len(caplog.messages) == (not fits)


@pytest.mark.slow
@pytest.mark.models
def test_the_default_summarizers_weights_read_a_photograph_as_a_bare_pair(tmp_path):
    ensure_models(store := ModelStore())
    files = {part: store.summarizer_dir / name for part, name in check(store.summarizer_dir).variants[0].files.items()}
    template = "<|im_start|>User: {{ messages[0].content }}<end_of_utterance>\nAssistant:"
    model = with_template(files["model"], tmp_path / "model.gguf", template)
    queries = [VisualQuestion(f"Is there a {thing}? Answer yes or no.", YES_NO) for thing in ("cat", "bicycle")]
    with closing(load_summarizer(model, projector=files["projector"], threads=2)) as summarizer:
        model.unlink()
        assert [reply.text for reply in summarizer.read(skimage.data.chelsea(), queries)] == ["yes", "no"]
