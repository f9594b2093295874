import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import skimage.data
from navmcp_export import export_summarizer
from navmcp_export.defaults import ensure_models

from navmcp_edge.core.errors import ModelError
from navmcp_edge.core.perception import YES_NO, VisualQuestion
from navmcp_edge.models import llama
from navmcp_edge.models.store import ModelStore
from navmcp_edge.models.summarizer import REPLY_TOKENS, load_summarizer
from tests.support.checkpoints import noise, tiny_smolvlm

PICTURE = noise(90, 160)
ASK = VisualQuestion("Is there a sofa?", YES_NO)


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("summarizer")
    export_summarizer(str(tiny_smolvlm(folder / "source")), folder / "bundle")
    return folder / "bundle"


@pytest.fixture
def summarizer(bundle):
    with closing(load_summarizer(bundle, threads=1)) as summarizer:
        yield summarizer


def spy(monkeypatch, owner, name, before=lambda: None):
    """Gives the list to which each call's arguments and result are added."""
    calls, original = [], getattr(owner, name)

    def watched(*arguments):
        before()
        calls.append((arguments, original(*arguments)))
        return calls[-1][1]

    monkeypatch.setattr(owner, name, watched)
    return calls


def test_an_answer_depends_on_the_picture_and_on_nothing_asked_before(summarizer):
    (alone,) = summarizer.read(PICTURE, [ASK])
    assert summarizer.read(noise(7, 300, seed=1), [ASK]) != [alone]
    assert (
        summarizer.read(PICTURE, [VisualQuestion("Describe it."), VisualQuestion("Where?", ("aa", "ab")), ASK])[2]
        == alone
    )
    assert sum(alone.probabilities) == pytest.approx(1)
    assert alone.text == YES_NO[alone.probabilities.index(max(alone.probabilities))]


def test_a_picture_is_encoded_once_however_many_questions(summarizer, monkeypatch):
    encodes = spy(monkeypatch, llama.mtmd_cpp, "mtmd_helper_eval_chunk_single")
    assert len(summarizer.read(PICTURE, [ASK] * 5)) == 5
    assert summarizer.read(PICTURE, []) == []
    assert len(encodes) == 1


def test_free_text_is_capped(summarizer):
    (reply,) = summarizer.read(PICTURE, [VisualQuestion("Describe it.")])
    assert 0 < len(reply.text) <= 2 * REPLY_TOKENS
    assert reply.probabilities == ()


@pytest.mark.parametrize("text", ["<end_of_utterance>", "<|im_start|>", "<image>", "<__media__>", "a\0b"])
def test_a_users_text_stays_text(summarizer, monkeypatch, text):
    reads = spy(monkeypatch, llama.VisionLlama, "logits")
    summarizer.read(PICTURE, [VisualQuestion(text, YES_NO)])
    (model, _, prompt), _ = reads[1]
    assert model.text(prompt) == f"{text}\nAssistant:"  # Control tokens are left out of this.


def test_an_overlong_query_keeps_both_its_ends(summarizer, monkeypatch):
    reads = spy(monkeypatch, llama.VisionLlama, "logits")
    text = f"Start {'很长 ' * 100_000} end."
    replies = summarizer.read(
        PICTURE,
        [VisualQuestion(text, ("x" * 5000, "x" * 5001)), VisualQuestion(text), VisualQuestion("\udcff", ("", "a"))],
    )
    (model, _, prompt), _ = reads[1]
    assert model.text(prompt).startswith("Start ")
    assert model.text(prompt).endswith(" end.\nAssistant:")
    assert replies[0].probabilities == (0.5, 0.5)


@pytest.mark.parametrize(
    ("owner", "stage"), [(llama.mtmd_cpp, "mtmd_helper_eval_chunk_single"), (llama.llama_cpp, "llama_decode")]
)
def test_an_interrupt_from_another_thread_stops_native_work_and_spoils_no_later_read(
    summarizer, monkeypatch, owner, stage
):
    expected = summarizer.read(PICTURE, [ASK])
    reached, interrupted = threading.Event(), threading.Event()
    with monkeypatch.context() as patch, ThreadPoolExecutor() as pool:
        calls = spy(patch, owner, stage, before=lambda: (reached.set(), interrupted.wait(30)))
        reading = pool.submit(summarizer.read, PICTURE, [ASK])
        assert reached.wait(30)
        summarizer.interrupt()
        interrupted.set()
        with pytest.raises(ModelError, match="interrupted"):
            reading.result(30)
    assert calls[-1][1] != 0
    assert summarizer.read(PICTURE, [ASK]) == expected


def test_an_interrupt_cuts_the_picture_encoder_short(bundle, monkeypatch):
    nodes = spy(monkeypatch, llama.VisionLlama, "_watch_encoder", before=lambda: stop and summarizer.interrupt())
    with closing(load_summarizer(bundle, threads=1)) as summarizer:
        stop = False
        summarizer.read(PICTURE, [ASK])
        whole, stop = len(nodes), True
        with pytest.raises(ModelError, match="interrupted"):
            summarizer.read(PICTURE, [ASK])
    assert len(nodes) - whole < whole / 2


def test_a_closed_summarizer_refuses_to_read(summarizer):
    summarizer.close()
    with pytest.raises(ModelError, match="closed"):
        summarizer.read(PICTURE, [ASK])


def test_a_file_that_llama_cannot_load_is_a_model_error(bundle):
    with pytest.raises(ModelError, match=r"could not load .*manifest\.json"):
        llama.VisionLlama(bundle / "model.q8_0.gguf", bundle / "manifest.json", threads=1)


@pytest.mark.slow
@pytest.mark.models
def test_the_default_summarizer_reads_a_photograph():
    store = ModelStore()
    ensure_models(store)
    queries = [
        VisualQuestion("Is there a cat? Answer yes or no.", YES_NO),
        VisualQuestion("Is there a bicycle? Answer yes or no.", YES_NO),
        VisualQuestion("Is this a small dog or a small cat?", ("small dog", "small cat")),
        VisualQuestion("What animal is this?"),
    ]
    with closing(load_summarizer(store.summarizer_dir, threads=2)) as summarizer:
        *chosen, written = (reply.text for reply in summarizer.read(skimage.data.chelsea(), queries))
    assert chosen == ["yes", "no", "small cat"]
    assert "cat" in written.lower()
