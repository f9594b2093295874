"""The two usual ways to put questions about a picture to a GGUF model. Each is given the files that we use."""

from __future__ import annotations

import base64
import io
import json
import os
import re
import secrets
import socket
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import PIL.Image

from navmcp_edge.core.errors import ModelError
from navmcp_edge.core.perception import VisualQuestion
from navmcp_edge.core.records import Json
from navmcp_edge.core.sensing import Image

Chat = Callable[[Json], Any]
"""Takes a chat completion request and gives its response."""

_TEMPLATE_KEY = "tokenizer.chat_template"
_SMOLVLM_TEMPLATE = (
    "<|im_start|>{% for message in messages %}User:"
    "{% if message.content is string %}{{ message.content }}"
    "{% else %}{% for part in message.content %}{{ part.text }}{% endfor %}{% endif %}"
    "{{ '<end_of_utterance>\\n' }}{% endfor %}Assistant:"
)
"""For a GGUF that carries no template, as ours do not. It gives the prompt that our summarizer uses."""
_CONTEXT_TOKENS = 2048
_ANSWER_TOKENS = 3
"""The answers are one word, and a peer should not be charged for going on."""
_START_S, _REPLY_S = 120.0, 600.0


@dataclass(frozen=True)
class Gguf:
    model: Path
    projector: Path
    threads: int


def ask_each(
    chat: Chat, image: Image, side_px: int | None, queries: Sequence[VisualQuestion]
) -> tuple[float, list[str], int]:
    """Seconds for all the questions, the first word of each answer, and how many tokens came from the peer's cache."""
    picture, png = PIL.Image.fromarray(image), io.BytesIO()
    (picture.resize((side_px, side_px), PIL.Image.Resampling.LANCZOS) if side_px else picture).save(png, "PNG")
    shown = {
        "type": "image_url",
        "image_url": {"url": "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()},
    }

    def ask(*content: Json) -> Any:
        request = {"messages": [{"role": "user", "content": content}], "temperature": 0, "max_tokens": _ANSWER_TOKENS}
        return chat(request)

    ask({"type": "text", "text": "Hello."})  # The handler loads its projector at its first call.
    began_t = time.perf_counter()
    replies = [ask(shown, {"type": "text", "text": query.text}) for query in queries]
    seconds = time.perf_counter() - began_t
    cached = sum(reply.get("timings", {}).get("cache_n", 0) for reply in replies)
    return seconds, [first_word(reply["choices"][0]["message"]["content"]) for reply in replies], cached


def first_word(answer: str) -> str:
    word = re.search(r"\w+", answer.lower())
    return word[0].replace("grey", "gray") if word else ""


@contextmanager
def chat_handler(files: Gguf) -> Iterator[Chat]:
    from llama_cpp import Llama
    from llama_cpp.llama_chat_format import MTMDChatHandler

    model = Llama(
        str(files.model),
        chat_handler=MTMDChatHandler(str(files.projector), verbose=False),
        n_ctx=_CONTEXT_TOKENS,
        n_threads=files.threads,
        n_threads_batch=files.threads,
        n_gpu_layers=-1,
        verbose=False,
    )
    with closing(model):
        model.metadata.setdefault(_TEMPLATE_KEY, _SMOLVLM_TEMPLATE)
        # Through JSON, as the server gets it: the handler takes only a list for a message's parts.
        yield lambda request: model.create_chat_completion(**json.loads(json.dumps(request)))


@contextmanager
def llama_server(program: str, files: Gguf, *, has_template: bool) -> Iterator[Chat]:
    """On loopback, behind a key made for this run, with one slot so that its prompt cache always hits."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    key, opener = secrets.token_hex(16), urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def call(path: str, body: Json | None, seconds: float) -> Any:
        headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        data = json.dumps(body).encode() if body else None
        with opener.open(
            urllib.request.Request(f"http://127.0.0.1:{port}{path}", data, headers), None, seconds
        ) as reply:
            return json.load(reply)

    command = [program, "--model", str(files.model), "--mmproj", str(files.projector), "--jinja"]
    command += ["--host", "127.0.0.1", "--port", str(port), "--parallel", "1", "--ctx-size", str(_CONTEXT_TOKENS)]
    command += ["--threads", str(files.threads), "--threads-batch", str(files.threads)]
    command += [] if has_template else ["--chat-template", _SMOLVLM_TEMPLATE]
    environment = os.environ | {"LLAMA_API_KEY": key}
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        server = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=environment)
        try:
            until_t = time.monotonic() + _START_S
            while not _answers(lambda: call("/health", None, 5.0)):
                if server.poll() is not None or time.monotonic() > until_t:
                    log.seek(0)
                    raise ModelError(f"llama-server did not start: {' '.join(log.read()[-200:].split())}")
                time.sleep(0.1)
            yield lambda request: call("/v1/chat/completions", request | {"cache_prompt": True}, _REPLY_S)
        finally:
            server.kill()
            server.wait()


def carries_template(model: Path) -> bool:
    from llama_cpp import Llama

    with closing(Llama(str(model), vocab_only=True, verbose=False)) as vocabulary:
        return _TEMPLATE_KEY in vocabulary.metadata


def _answers(call: Callable[[], object]) -> bool:
    with suppress(OSError):
        call()
        return True
    return False
