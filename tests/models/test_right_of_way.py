"""The summarizer gives way to the detector and the policy, on real threads."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from types import SimpleNamespace

import pytest
from navmcp_export import export_summarizer

from navmcp_edge.core.errors import ModelError
from navmcp_edge.core.perception import YES_NO, VisualQuestion
from navmcp_edge.models import llama
from navmcp_edge.models import summarizer as summarizer_module
from navmcp_edge.models.engine_choice import ChosenEngine
from navmcp_edge.models.right_of_way import RIGHT_OF_WAY
from tests.support.checkpoints import noise, tiny_smolvlm

PICTURE, QUERIES = noise(90, 160), [VisualQuestion("Is there a sofa?", YES_NO), VisualQuestion("Describe it.")]
LONG_S = 30


@pytest.fixture(scope="module")
def summarizer(tmp_path_factory):
    folder = tmp_path_factory.mktemp("yielding")
    export_summarizer(str(tiny_smolvlm(folder / "source")), folder / "bundle")
    with closing(summarizer_module.load_summarizer(folder / "bundle", threads=1)) as summarizer:
        yield summarizer


@pytest.fixture
def paused(monkeypatch):
    """Set once the summarizer is waiting, which it then does for longer than any test."""
    event, wait = threading.Event(), RIGHT_OF_WAY._changed.wait
    monkeypatch.setattr(summarizer_module, "PATIENCE_S", 10 * LONG_S)
    monkeypatch.setattr(RIGHT_OF_WAY._changed, "wait", lambda timeout: (event.set(), wait(timeout)))
    return event


@contextmanager
def an_engine_running():
    began, release = threading.Event(), threading.Event()
    engine = ChosenEngine(SimpleNamespace(run=lambda _: (began.set(), release.wait())), None, ())
    with ThreadPoolExecutor(1) as pool:
        pool.submit(engine.run, {})
        try:
            assert began.wait(LONG_S)
            yield
        finally:
            release.set()


@pytest.mark.parametrize(
    ("owner", "stage"), [(llama.mtmd_cpp, "mtmd_helper_eval_chunk_single"), (llama.llama_cpp, "llama_batch_get_one")]
)
def test_it_pauses_while_an_engine_runs_and_then_gives_the_same_replies(summarizer, paused, monkeypatch, owner, stage):
    expected = summarizer.read(PICTURE, QUERIES)
    reached, running, passed, native = threading.Event(), threading.Event(), [], getattr(owner, stage)

    def held_up(*arguments):
        reached.set()
        running.wait(LONG_S)
        return passed.append(result := native(*arguments)) or result

    monkeypatch.setattr(owner, stage, held_up)
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(summarizer.read, PICTURE, QUERIES)
        assert reached.wait(LONG_S)
        with an_engine_running():  # It starts although the summarizer is at work.
            running.set()
            assert paused.wait(LONG_S)
            assert len(passed) == (owner is llama.llama_cpp)  # Inside the encoder, or before the next tokens.
            assert not reading.done()
        assert reading.result(LONG_S) == expected


def test_an_interrupt_ends_a_pause(summarizer, paused):
    with ThreadPoolExecutor(1) as pool, an_engine_running():
        reading = pool.submit(summarizer.read, PICTURE, QUERIES)
        assert paused.wait(LONG_S)
        summarizer.interrupt()
        with pytest.raises(ModelError, match="interrupted"):
            reading.result(LONG_S)


def test_it_finishes_even_if_an_engine_never_does(summarizer, paused, monkeypatch):
    monkeypatch.setattr(summarizer_module, "PATIENCE_S", 0.01)
    with ThreadPoolExecutor(1) as pool, an_engine_running():
        assert len(pool.submit(summarizer.read, PICTURE, QUERIES).result(LONG_S)) == 2
    assert paused.is_set()


def test_a_thread_never_waits_for_itself_or_for_an_engine_that_failed(summarizer, paused, monkeypatch):
    monkeypatch.setattr(summarizer_module, "PATIENCE_S", 1.0)
    with RIGHT_OF_WAY.taken():
        summarizer.read(PICTURE, QUERIES)
    with ThreadPoolExecutor(1) as pool:
        failing = ChosenEngine(SimpleNamespace(run=lambda inputs: inputs["absent"]), None, ())
        assert isinstance(pool.submit(failing.run, {}).exception(), KeyError)
    summarizer.read(PICTURE, QUERIES)
    assert not paused.is_set()
