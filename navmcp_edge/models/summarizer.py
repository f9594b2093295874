"""A vision-language model reads a picture: it is encoded once, and the model is wound back to it for each question."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import PIL.Image
from jinja2 import TemplateError
from pydantic import BaseModel

from navmcp_edge.core.errors import ModelError
from navmcp_edge.core.geometry import Floats
from navmcp_edge.core.perception import Reply, VisualQuestion
from navmcp_edge.core.sensing import Image
from navmcp_edge.models.inputs import require_picture
from navmcp_edge.models.manifest import MANIFEST
from navmcp_edge.models.options import Tokens, weigh_options
from navmcp_edge.models.store import check

if TYPE_CHECKING:
    from navmcp_edge.models.llama import VisionLlama
    from navmcp_edge.models.llama_pair import PairLlama

QUERY_TOKENS = 768
"""Holds a question of 2,000 characters with its choices. A longer one loses its middle."""
REPLY_TOKENS = 40
"""A sentence or two."""
PATIENCE_S = 2.0
"""The most that one `read` pauses for the detector and the policy, so that it ends even if they never rest."""
LONG_SIDE_PX, SHORT_SIDE_PX = 512, 64
"""The bounds of a picture for a bare pair of files. llama.cpp's memory grows with the square of a picture's area."""
_TEXT_CHARS = 8 * QUERY_TOKENS
"""Bounds the tokenizer's work; a token averages four characters."""

_log = logging.getLogger(__name__)


class SummarizerSettings(BaseModel):
    picture_px: int
    """The side of the square that the encoder takes."""
    before_picture: str
    after_picture: str
    after_query: str
    """These three are the model's chat template around one picture and one question."""


class LlamaSummarizer:
    engine = "llama.cpp-cpu"
    engine_notes: tuple[str, ...] = ()

    def __init__(self, llama: VisionLlama, settings: SummarizerSettings) -> None:
        self._llama = llama
        self._settings = settings
        self._opening = llama.tokenize(settings.before_picture, special=True)
        self._joining = llama.tokenize(settings.after_picture, special=True)
        self._closing = llama.tokenize(settings.after_query, special=True)
        self._busy = threading.Lock()
        self._closed = False

    def read(self, image: Image, queries: Sequence[VisualQuestion]) -> list[Reply]:
        require_picture(image)
        with self._busy:
            self._llama.stopping = False
            if self._closed:
                raise ModelError("The summarizer has been closed.")
            if not queries:
                return []
            self._llama.patience_s = PATIENCE_S
            start = self._look(image)
            return [self._answer(start, query) for query in queries]

    def interrupt(self) -> None:
        """Ends the `read` in progress, if any. The next one runs as usual."""
        self._llama.stopping = True

    def close(self) -> None:
        self._closed = True
        self.interrupt()
        with self._busy:
            self._llama.close()

    def _look(self, image: Image) -> int:
        # At exactly this size llama.cpp does not resample it, and Lanczos is what the model learnt on.
        picture = _resized(image, self._settings.picture_px, self._settings.picture_px)
        self._llama.logits(0, self._opening)
        return self._llama.show(len(self._opening), picture)

    def _answer(self, start: int, query: VisualQuestion) -> Reply:
        prompt = self._joining + self._tokenize(query.text) + self._closing

        def logits_after(reply: Tokens) -> Floats:
            """What came before the reply's last token has been read by an earlier call."""
            if not reply:
                return self._llama.logits(start, prompt)
            return self._llama.logits(start + len(prompt) + len(reply) - 1, reply[-1:])

        if query.options:
            probabilities = weigh_options(query.options, self._tokenize, logits_after)
            return Reply(query.options[int(np.argmax(probabilities))], probabilities)
        reply: Tokens = ()
        while len(reply) < REPLY_TOKENS and not self._llama.ends_reply(token := int(logits_after(reply).argmax())):
            reply += (token,)
        return Reply(self._llama.text(reply).strip())

    def _tokenize(self, text: str) -> list[int]:
        # Both ends are kept, since the instruction on how to answer usually comes last.
        if len(text) > _TEXT_CHARS:
            text = text[: _TEXT_CHARS // 2] + text[-_TEXT_CHARS // 2 :]
        tokens = self._llama.tokenize(text)
        del tokens[QUERY_TOKENS // 2 : -QUERY_TOKENS // 2]
        return tokens


class PairSummarizer(LlamaSummarizer):
    """For a bare pair of files: the picture keeps its proportions, and llama.cpp adds its marks."""

    def __init__(self, llama: PairLlama, before: str, after: str) -> None:
        around = SummarizerSettings(picture_px=LONG_SIDE_PX, before_picture=before, after_picture="", after_query=after)
        super().__init__(llama, around)
        self._pair = llama
        if self._opening[:1] != llama.first_token():  # Some templates write it, and some leave it to the tokenizer.
            self._opening = llama.first_token() + self._opening

    def _look(self, image: Image) -> int:
        scale = min(1.0, LONG_SIDE_PX / max(image.shape[:2]))
        height_px, width_px = (max(round(side * scale), SHORT_SIDE_PX) for side in image.shape[:2])
        return self._pair.begin(self._opening, _resized(image, width_px, height_px))


def _resized(image: Image, width_px: int, height_px: int) -> Image:
    return np.asarray(PIL.Image.fromarray(image).resize((width_px, height_px), PIL.Image.Resampling.LANCZOS))


def load_summarizer(
    source: Path, *, threads: int, projector: Path | None = None, expect_gpu: bool = False
) -> LlamaSummarizer:
    """`source` is a bundle's folder, or a GGUF file with its `projector`. It runs on the GPU if llama.cpp finds one."""
    load = _pair_loader(source, projector, threads) if projector else _bundle_loader(source, threads)
    from navmcp_edge.models.llama import finds_gpu

    problem = "llama.cpp finds none: install a build with CUDA, as deploy/install.sh does." if expect_gpu else None
    if finds_gpu():
        try:
            summarizer = load(True)
        except ModelError as error:  # Some Jetson releases refuse large allocations, with memory to spare.
            problem = str(error)
        else:
            summarizer.engine = "llama.cpp-gpu"
            return summarizer
    summarizer = load(False)
    if problem:
        summarizer.engine_notes = (f"The summarizer is not on the GPU. {problem}",)
        _log.warning("%s", *summarizer.engine_notes)
    return summarizer


def _bundle_loader(folder: Path, threads: int) -> Callable[[bool], LlamaSummarizer]:
    if folder.is_file():
        raise ModelError(f"The summarizer {folder} is a file: set models.projector to its projector's GGUF file.")
    manifest = check(folder, "summarizer")
    from navmcp_edge.models.llama import VisionLlama

    model, projector = (folder / manifest.variants[0].files[part] for part in ("model", "projector"))
    settings = SummarizerSettings.model_validate(manifest.settings)
    return lambda gpu: LlamaSummarizer(VisionLlama(model, projector, threads=threads, gpu=gpu), settings)


def _pair_loader(model: Path, projector: Path, threads: int) -> Callable[[bool], LlamaSummarizer]:
    for setting, path in (("summarizer", model), ("projector", projector)):
        if not path.is_file():
            raise ModelError(f"There is no file {path}: with models.projector, models.{setting} must be a GGUF file.")
    if (model.parent / MANIFEST).is_file() and model.parent == projector.parent:
        with suppress(ModelError):  # A bundle's own files have their template in its manifest.
            files = check(model.parent, "summarizer").variants[0].files
            if (files["model"], files["projector"]) == (model.name, projector.name):
                return _bundle_loader(model.parent, threads)
    from navmcp_edge.models.llama_pair import PairLlama

    sides = (SHORT_SIDE_PX, LONG_SIDE_PX * 9 // 16, LONG_SIDE_PX)
    shapes = [(height, width) for height in sides for width in sides]

    def load(gpu: bool) -> LlamaSummarizer:
        with ExitStack() as cleanup:
            llama = PairLlama(model, projector, threads=threads, gpu=gpu, shapes=shapes)
            cleanup.callback(llama.close)
            try:
                template = llama.template()
            except (TemplateError, TypeError, ValueError) as error:
                raise ModelError(f"The chat template in {model} does not work ({error}): use another model.") from None
            if template is None:
                raise ModelError(f"{model} has no chat template: use a model that is tuned for instructions.")
            cleanup.pop_all()
        return PairSummarizer(llama, *template)

    return load
