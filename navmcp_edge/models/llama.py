"""A GGUF language model and its picture projector, through llama.cpp's low-level calls.

The chat handlers of llama-cpp-python encode a picture again for every question, so they are not used.
"""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from navmcp_edge.core.errors import ModelError
from navmcp_edge.core.geometry import Floats
from navmcp_edge.core.sensing import Image
from navmcp_edge.core.text import plain_text
from navmcp_edge.models.right_of_way import RIGHT_OF_WAY

# OpenMP reads this once, as it loads. Spinning workers make a shared CPU several times slower.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

import llama_cpp
from llama_cpp import mtmd_cpp
from llama_cpp.llama_chat_format import Jinja2ChatFormatter

T = TypeVar("T")

CONTEXT_TOKENS = 1024
"""A picture, the longest question and a reply. Each token keeps 40 KB in SmolVLM2-500M."""
_BATCH_TOKENS = 128
"""Working memory grows with it, and a picture or a usual question fits in one."""
_NODES_BETWEEN_CHECKS = 16
"""About two looks at the interrupt flag in each layer of the picture encoder."""
_LONGEST_TOKEN_BYTES = 256
_PLACEHOLDER = "NAVMCP-MESSAGE"

_libc = ctypes.CDLL(None)
# Logs go to a C function that ignores them. In a Python callback, a Ctrl-C would be printed and then lost.
_discard = ctypes.cast(_libc.getpid, llama_cpp.llama_log_callback)
llama_cpp.llama_log_set(_discard, ctypes.c_void_p())
mtmd_cpp.mtmd_helper_log_set(_discard, ctypes.c_void_p())


def quantize_q8_0(source: Path, target: Path) -> None:
    params = llama_cpp.llama_model_quantize_default_params()
    params.ftype = llama_cpp.LLAMA_FTYPE_MOSTLY_Q8_0
    if llama_cpp.llama_model_quantize(bytes(source), bytes(target), ctypes.byref(params)) != 0:
        raise ModelError(f"llama.cpp could not write {target}: check the free space and the checkpoint.")


def finds_gpu() -> bool:
    return bool(llama_cpp.llama_supports_gpu_offload())


def parts_of(chunks: Any) -> list[Any]:
    return [mtmd_cpp.mtmd_input_chunks_get(chunks, i) for i in range(mtmd_cpp.mtmd_input_chunks_size(chunks))]


def _last_picture(chunks: Any) -> Any:
    """The view of the whole picture. At least one tile comes before it, and would cost as much again."""
    pictures = (part for part in reversed(parts_of(chunks)) if mtmd_cpp.mtmd_input_chunk_get_tokens_image(part))
    return next(pictures)


class VisionLlama:
    """Holds one sequence. Only `stopping` may be touched from a second thread."""

    patience_s = 0.0
    """How much longer it will pause, in all, for the detector and the policy."""
    _gpu = True

    def __init__(self, model: Path, projector: Path, *, threads: int, gpu: bool = True) -> None:
        """With `gpu`, every layer and the projector go to the GPU, if llama.cpp finds one."""
        self._gpu = gpu
        self._stop = ctypes.create_string_buffer(2)
        self._nodes = 0
        self._on_node = llama_cpp.ggml_backend_sched_eval_callback(self._watch_encoder)
        llama_cpp.llama_backend_init()
        with ExitStack() as self._cleanup:
            params = llama_cpp.llama_model_default_params()
            params.n_gpu_layers = -1 if gpu else 0
            loaded = llama_cpp.llama_model_load_from_file(bytes(model), params)
            self._model = self._own(loaded, llama_cpp.llama_model_free, model)
            vision = mtmd_cpp.mtmd_init_from_file(bytes(projector), self._model, self._vision_params(threads))
            self._vision = self._own(vision, mtmd_cpp.mtmd_free, projector)
            if not mtmd_cpp.mtmd_support_vision(self._vision):
                raise ModelError(f"{projector} does not take pictures: give the model's vision projector.")
            context = llama_cpp.llama_init_from_model(self._model, self._context_params(threads))
            self._context = self._own(context, llama_cpp.llama_free, model)
            self._cleanup = self._cleanup.pop_all()
        self._vocabulary: Any = llama_cpp.llama_model_get_vocab(self._model)
        self._memory: Any = llama_cpp.llama_get_memory(self._context)

    def close(self) -> None:
        self._cleanup.close()

    @property
    def stopping(self) -> bool:
        """While set, work gives up with `ModelError`."""
        return bool(self._stop.value)

    @stopping.setter
    def stopping(self, value: bool) -> None:
        self._stop.value = b"!" if value else b""
        RIGHT_OF_WAY.wake()

    def template(self) -> tuple[str, str] | None:
        """What the model's own chat template puts before and after one message from a user."""
        source: Any = llama_cpp.llama_model_chat_template(self._model, None)
        if not source:
            return None
        ends = (llama_cpp.llama_vocab_eos(self._vocabulary), llama_cpp.llama_vocab_bos(self._vocabulary))
        eos, bos = (llama_cpp.llama_vocab_get_text(self._vocabulary, t).decode() if t >= 0 else "" for t in ends)
        formatter: Any = Jinja2ChatFormatter(source.decode(), eos, bos)
        for content in (_PLACEHOLDER, [{"type": "text", "text": _PLACEHOLDER}]):  # Some take only a list of parts.
            rendered = formatter(messages=[{"role": "user", "content": content}], enable_thinking=False).prompt
            before, found, after = rendered.partition(_PLACEHOLDER)
            if found:
                return before, after
        return None

    def tokenize(self, text: str, *, special: bool = False) -> list[int]:
        """Unless `special`, nothing in the text can become a control token."""
        raw = plain_text(text).encode()
        tokens = (llama_cpp.llama_token * (len(raw) + 4))()  # SentencePiece adds a space of up to three tokens.
        count = llama_cpp.llama_tokenize(self._vocabulary, raw, len(raw), tokens, len(tokens), False, special)
        return list(tokens[:count])

    def text(self, tokens: Sequence[int]) -> str:
        piece = ctypes.create_string_buffer(_LONGEST_TOKEN_BYTES)
        raw = b""
        for token in tokens:
            size = llama_cpp.llama_token_to_piece(self._vocabulary, token, piece, len(piece), 0, False)
            raw += piece.raw[: max(size, 0)]
        return raw.decode(errors="replace")

    def ends_reply(self, token: int) -> bool:
        return bool(llama_cpp.llama_vocab_is_eog(self._vocabulary, token))

    def show(self, position: int, picture: Image) -> int:
        """Forget everything from `position` on and read a picture there. Returns the position that follows it."""
        llama_cpp.llama_memory_seq_rm(self._memory, 0, position, -1)
        end = llama_cpp.llama_pos()
        with ExitStack() as cleanup:
            evaluate: Any = mtmd_cpp.mtmd_helper_eval_chunk_single
            whole = _last_picture(self._chunks(picture, cleanup))
            self._require(
                evaluate(self._vision, self._context, whole, position, 0, CONTEXT_TOKENS, False, ctypes.byref(end))
            )
        return end.value

    def logits(self, position: int, tokens: Sequence[int]) -> Floats:
        """Forget everything from `position` on, read `tokens` there, and weigh each token that could come next."""
        llama_cpp.llama_memory_seq_rm(self._memory, 0, position, -1)
        array: Any = (llama_cpp.llama_token * len(tokens))(*tokens)
        batch = llama_cpp.llama_batch_get_one(array, len(tokens))
        # Give positions explicitly: after an M-RoPE picture, llama.cpp's default would start from the wrong one.
        batch.pos = (llama_cpp.llama_pos * len(tokens))(*range(position, position + len(tokens)))
        self._give_way()
        self._require(llama_cpp.llama_decode(self._context, batch))
        last: Any = llama_cpp.llama_get_logits_ith(self._context, -1)
        logits = np.ctypeslib.as_array(last, (llama_cpp.llama_vocab_n_tokens(self._vocabulary),)).astype(np.float64)
        if not np.isfinite(logits.max()):
            raise ModelError("llama.cpp computed values that are not numbers: check it with `navmcp doctor`.")
        return logits

    def _chunks(self, picture: Image, cleanup: ExitStack, then: str = "") -> Any:
        """The picture as this model takes it: its parts, the marks around them, and any text that follows."""
        raw = mtmd_cpp.mtmd_default_marker() + then.encode()
        text = mtmd_cpp.mtmd_input_text(text=raw, text_len=len(raw), add_special=False, parse_special=True)
        pixels: Any = (ctypes.c_uint8 * picture.size).from_buffer_copy(picture.tobytes())
        bitmap: Any = mtmd_cpp.mtmd_bitmap_init(picture.shape[1], picture.shape[0], pixels)
        cleanup.callback(mtmd_cpp.mtmd_bitmap_free, bitmap)
        chunks: Any = mtmd_cpp.mtmd_input_chunks_init()
        cleanup.callback(mtmd_cpp.mtmd_input_chunks_free, chunks)
        bitmaps: Any = (ctypes.c_void_p * 1)(bitmap)
        self._require(mtmd_cpp.mtmd_tokenize(self._vision, chunks, ctypes.pointer(text), bitmaps, 1))
        return chunks

    def _give_way(self) -> None:
        if self.patience_s > 0:
            self.patience_s -= RIGHT_OF_WAY.give_way(self.patience_s, unless=lambda: self.stopping)

    def _require(self, status: int) -> None:
        # The flag comes first, because an encoder that was cut short still reports success.
        if self.stopping:
            raise ModelError("The summarizer was interrupted.")
        if status != 0:
            raise ModelError(f"llama.cpp failed with status {status}: check that there is free memory.")

    def _watch_encoder(self, _tensor: int, asking: bool, _data: int) -> bool:
        """When `asking`: whether to pause after this node. At a pause: whether to go on."""
        if not asking:
            self._give_way()
            return not self.stopping
        self._nodes += 1
        return self._nodes % _NODES_BETWEEN_CHECKS == 0

    def _own(self, handle: T | None, free: Callable[[T], None], path: Path) -> T:
        if not handle:
            raise ModelError(
                f"llama.cpp could not load {path}: check for free memory, and that the two files belong together."
            )
        self._cleanup.callback(free, handle)
        return handle

    def _context_params(self, threads: int) -> llama_cpp.llama_context_params:
        params: llama_cpp.llama_context_params = llama_cpp.llama_context_default_params()
        params.n_ctx = params.n_batch = CONTEXT_TOKENS
        params.n_ubatch = _BATCH_TOKENS
        params.n_threads = params.n_threads_batch = threads
        params.op_offload = params.offload_kqv = self._gpu
        # This is asked after each of a thousand nodes, and Python would wait for the interpreter's lock every time.
        # C's strlen, on a string that is empty or not, gives the same answer without it.
        params.abort_callback = ctypes.cast(_libc.strlen, llama_cpp.ggml_abort_callback)
        params.abort_callback_data = ctypes.cast(self._stop, ctypes.c_void_p)
        return params

    def _vision_params(self, threads: int) -> mtmd_cpp.mtmd_context_params:
        params: mtmd_cpp.mtmd_context_params = mtmd_cpp.mtmd_context_params_default()
        params.n_threads = threads
        params.use_gpu = self._gpu
        params.print_timings = False
        params.warmup = False
        params.cb_eval = self._on_node
        return params
