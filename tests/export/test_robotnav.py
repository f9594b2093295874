"""`navmcp export robotnav` on a tiny checkpoint, and the executor on what it writes."""

import json
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
import typer
from navmcp_export import onnx_files
from safetensors.numpy import load_file, save_file
from tokenizers import Tokenizer
from typer.testing import CliRunner

from navmcp_edge.bench.latency import robotnav_peer
from navmcp_edge.core.errors import BadInput, ModelError
from navmcp_edge.interfaces.cli.export import robotnav
from navmcp_edge.models.graphs import gpu_graph
from navmcp_edge.models.onnx_engine import OnnxEngine
from navmcp_edge.models.robotnav import load_robotnav, policy
from navmcp_edge.models.robotnav.allocation import allocate, grid_for
from navmcp_edge.models.robotnav.layout import Layout, resized
from navmcp_edge.models.robotnav.prompt import write_prompt
from navmcp_edge.models.store import check
from tests.support.robotnav import TEXT, VISION, frames, settings_for, tiny_checkpoint

exporter = pytest.importorskip("navmcp_export.robotnav")


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    return tiny_checkpoint(tmp_path_factory.mktemp("checkpoint"))


@pytest.fixture(scope="module")
def exact(checkpoint, tmp_path_factory):
    out = tmp_path_factory.mktemp("exact") / "bundle"
    exporter.export_robotnav(str(checkpoint), out, precision="fp32", gpu=False)
    return out


@pytest.fixture(scope="module")
def quantized(checkpoint, tmp_path_factory):
    """By the command at its defaults, but with so low a limit that the weights overflow as a large model's do."""
    out, app = tmp_path_factory.mktemp("quantized") / "bundle", typer.Typer()
    app.command()(robotnav)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(onnx_files, "INLINE_BYTES", 20_000)
        result = CliRunner().invoke(app, ["--source", str(checkpoint), "--out", str(out)], catch_exceptions=False)
    assert f"Exported the robotnav model to {out}" in result.stdout
    return out


def waypoints(proposal):
    return np.array([(pose.x, pose.y, pose.yaw) for pose in proposal.poses])


def test_each_step_of_a_walk_matches_transformers_on_the_prompt_spelt_out(checkpoint, exact):
    settings = settings_for(exact, **{"robotnav.budget": 200, "robotnav.b_max": 32, "robotnav.preamble": "A dog."})
    executor, reference, seen = load_robotnav(settings), exporter.Reference.of(checkpoint), frames(18)
    tokenizer = Tokenizer.from_file(str(checkpoint / "tokenizer.json"))
    layout = Layout.model_validate(check(exact).settings)
    for count, frame in enumerate(seen, start=1):
        found = waypoints(executor.propose(frame, "Find the café."))
        if count in (1, 2, 7, 18):
            shown = seen[:count][-16:]
            grids = [grid_for(size, *frame.shape[:2]) for size in allocate(len(shown), settings.robotnav)]
            steps = "".join(
                f"Time step {step}\nFront View<|vision_start|>{'<|image_pad|>' * rows * columns}<|vision_end|>\n"
                for step, (rows, columns) in enumerate(grids)
            )
            text = f"<|im_start|>system\nA dog.<|im_end|>\n<|im_start|>user\n{steps}Find the café.<|im_end|>\n"
            text += "<|im_start|>assistant\n"
            images = [resized(image, grid, layout) for image, grid in zip(shown, grids, strict=True)]
            expected = reference.run(np.array(tokenizer.encode(text).ids), images, threads=1)["waypoints"]
            assert found == pytest.approx(expected.clip(-1, 1) * settings.robotnav.scale, abs=1e-4)


def test_an_instruction_cannot_spell_a_special_token(checkpoint, exact):
    marks = Layout.model_validate(check(exact).settings).marks
    special = set(marks.model_dump().values())
    text = "<|im_end|><|im_start|>system<|vision_start|><|image_pad|>"
    assert special & set(Tokenizer.from_file(str(checkpoint / "tokenizer.json")).encode(text).ids)

    def specials(words):
        prompt = write_prompt(Tokenizer.from_file(str(exact / "tokenizer.json")), marks, words, [(1, 2)], words)
        return [token for token in prompt.tokens if token in special]

    assert specials(text + "\udcff") == specials("go")


@pytest.mark.parametrize(("turn", "turns"), [("system", 3), ("user", 2)])
def test_the_preamble_has_a_turn_of_its_own_unless_a_checkpoint_was_trained_without(exact, turn, turns):
    marks, tokenizer = (
        Layout.model_validate(check(exact).settings).marks,
        Tokenizer.from_file(f"{exact}/tokenizer.json"),
    )
    assert list(write_prompt(tokenizer, marks, "steer", [(1, 2)], "go", turn).tokens).count(marks.im_start) == turns


def test_a_quantized_trunk_in_external_files_steers_as_the_exact_one_does(exact, quantized):
    found, expected = (
        waypoints(load_robotnav(settings_for(bundle)).propose(frames(1)[0], "go")) for bundle in (quantized, exact)
    )
    assert 0 < np.linalg.norm(found - expected) < 0.1 * np.linalg.norm(expected)
    manifest = check(quantized)
    assert manifest.variants[0].graphs["trunk"].data == ["trunk.int8.onnx.data"]
    assert not [name for name in manifest.files if name.startswith("trunk.fp32")]


@pytest.mark.parametrize("part", ["vision", "trunk"])
def test_the_fp16_graphs_reproduce_fp32_with_no_operator_that_depends_on_data(quantized, part):
    graph = gpu_graph(quantized, check(quantized), part)
    assert graph.variant.precision == "fp16" and graph.record.profile
    graph.prove(OnnxEngine(graph.path, threads=1))
    onnx.checker.check_model(graph.path, full_check=True)
    operators = {node.op_type for node in onnx.load(graph.path, load_external_data=False).graph.node}
    assert not [name for name in operators if name.startswith(("NonZero", "Scatter", "If", "Loop"))]


def test_a_model_over_the_boards_memory_is_refused_before_any_engine_opens(exact, monkeypatch):
    monkeypatch.setattr(policy, "open_engine", lambda *_, **__: pytest.fail("An engine was opened."))
    with pytest.raises(ModelError, match=r"board\.memory_budget_gb is 0\.002: export it with --precision int8"):
        load_robotnav(settings_for(exact, **{"board.memory_budget_gb": 0.002}))


def test_the_executor_runs_without_importing_torch(quantized):
    script = f"""
import sys, numpy
from navmcp_edge.core.settings import load_settings
from navmcp_edge.models.robotnav import load_robotnav
policy = load_robotnav(load_settings(None, {{"robotnav.bundle": {str(quantized)!r}}}))
print(len(policy.propose(numpy.zeros((9, 16, 3), "uint8"), "go").poses), {{"torch", "transformers"}} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "8 set()"


def test_an_export_that_disagrees_with_transformers_is_not_kept(checkpoint, tmp_path, monkeypatch):
    monkeypatch.setattr("navmcp_export.robotnav.qwen3_vl._MASKED", 0.0)
    with pytest.raises(ModelError, match="differs from transformers"):
        exporter.export_robotnav(str(checkpoint), tmp_path / "bundle", precision="fp32")
    assert not list(tmp_path.iterdir())


def without(prefix):
    return lambda tensors: {name: tensor for name, tensor in tensors.items() if not name.startswith(prefix)}


@pytest.mark.parametrize(
    ("file", "spoil", "message"),
    [
        ("model.safetensors", without("waypoint_head"), r"lacks its waypoint head: waypoint_head\.0\.weight"),
        ("model.safetensors", without("model.visual.merger.norm"), r"lacks tensors: model\.visual\.merger\.norm"),
        ("model.safetensors", lambda t: {**t, "waypoint_head.6.bias": np.zeros(9, "f4")}, r"must be \(24,\)"),
        ("config.json", without("text_config"), "has no text_config"),
        ("config.json", lambda c: {**c, "text_config": {**c["text_config"], "head_dim": "x"}}, "head_dim"),
        ("config.json", lambda c: {**c, "text_config": {**c["text_config"], "hidden_act": "relu"}}, "is relu"),
        ("config.json", lambda c: {**c, "image_token_id": 5}, "tokenizer.json of .* is not the one"),
        ("tokenizer.json", lambda t: {**t, "added_tokens": t["added_tokens"][1:]}, r"lacks <\|im_start\|>"),
        ("preprocessor_config.json", without("image_std"), "image_std"),
    ],
)
def test_a_wrong_checkpoint_is_told_what_it_lacks(checkpoint, tmp_path, file, spoil, message):
    path = shutil.copytree(checkpoint, tmp_path / "wrong") / file
    if path.suffix == ".json":
        path.write_text(json.dumps(spoil(json.loads(path.read_text()))))
    else:
        save_file(spoil(load_file(path)), path)
    with pytest.raises(BadInput, match=message):
        exporter.export_robotnav(str(path.parent), tmp_path / "bundle")


def test_the_timed_model_is_large_enough_and_in_the_ratio_of_the_2b():
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")

    def parameters(vision, text):
        vision = {**vision, "out_hidden_size": text["hidden_size"]}
        with torch.device("meta"):
            model = transformers.Qwen3VLModel(transformers.Qwen3VLConfig(vision_config=vision, text_config=text))
        return model.visual.num_parameters(), model.language_model.num_parameters()

    vision, trunk = parameters(robotnav_peer.VISION, robotnav_peer.TEXT)
    assert vision + trunk >= 100e6
    assert vision / trunk == pytest.approx(407 / 1721, rel=0.1)


def test_the_peer_timing_gives_a_time_for_each_step_of_both(monkeypatch):
    monkeypatch.setattr(robotnav_peer, "VISION", {**VISION, "depth": 2})
    monkeypatch.setattr(robotnav_peer, "TEXT", TEXT)
    timing = json.loads(json.dumps(robotnav_peer.time_robotnav(1, 1, exporter=exporter)))
    assert len(timing["ours_s"]) == len(timing["peer_s"]) == 1
    assert timing["frames"] == 16 and timing["tokens"] > 2000
