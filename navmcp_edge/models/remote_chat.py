"""A model behind an OpenAI-compatible endpoint. Whatever it says has been cleared of the key before it leaves here."""

from __future__ import annotations

import base64
import io
import json
import logging
import os
import re
import time
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import parse_qsl, quote, urlsplit

import httpx2
import openai
import PIL.Image
from pydantic import BaseModel, Field, JsonValue, ValidationError

from navmcp_edge.core.chat import ChatFailure, Completion, Exchange, Prompt
from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.records import Json
from navmcp_edge.core.settings.planner import KEY_VARIABLE, PlannerSettings, origin
from navmcp_edge.core.text import plain_text
from navmcp_edge.models.chat_wire import Wire

JPEG_QUALITY = 75
_CONNECT_S = 5.0
_KEY = re.compile(r"[!#-\[\]-~]{1,4096}")
_SECRET_CHARACTERS = 8
"""A shorter key is a placeholder such as `none`, and striking it out would spoil ordinary words."""
_QUOTED_CHARACTERS = 200

# Servers have no codes for these, only their own words.
_BAD_KEY = re.compile(r"api.?key", re.I)
_BAD_MODEL = re.compile(r"model\b.{0,120}(not found|not exist)|(invalid|unknown) model|model_not_found", re.I)
_TOO_LONG = re.compile(r"context.(length|size|window)|input length|too many tokens|too long", re.I)
_NO_TOOLS = re.compile(r"\btool|function.call", re.I)
_WISHES = {
    "max_completion_tokens": re.compile(r"max_tokens\b.*\bmax_completion_tokens"),
    "reasoning_effort": re.compile(r"reasoning_effort.*\bnone\b|\btools?\b.*reasoning_effort", re.I),
    "enable_thinking": re.compile(r"enable_thinking.*\bfalse\b", re.I),
    "properties": re.compile(r"properties\b.{0,40}(non-?empty|empty)", re.I),
}
_NO_THINKING = {"reasoning_effort": "none", "enable_thinking": False}
_RETRY_DELAY = re.compile(r'"retryDelay"\s*:\s*"(\d{1,9}(?:\.\d+)?)s"')
_NO_PICTURES = re.compile(r"image|multi.?modal|vision", re.I)


class _Function(BaseModel):
    name: str
    arguments: JsonValue = None


class _Call(BaseModel):
    function: _Function


class _Part(BaseModel):
    text: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    tool_calls: list[_Call] | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None


class _Reply(BaseModel):
    """The library's own reply types accept anything, so the shape is checked here."""

    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


class RemoteChat:
    def __init__(self, settings: PlannerSettings) -> None:
        assert settings.url and settings.model
        url = urlsplit(settings.url.get_secret_value())
        self._settings, self._model, self._key = settings, plain_text(settings.model), _read_key(settings)
        self._origin = origin(url.geturl())
        self._base = self._origin + url.path.rstrip("/").removesuffix("/chat/completions")
        self._query = dict(parse_qsl(url.query))
        secrets = [self._key, *self._query.values(), *(part for part in url.path.split("/") if len(part) >= 20)]
        forms = {form for s in secrets for form in (s, quote(s, safe=""), s.replace("/", "\\/"))}
        self._secrets = sorted((form for form in forms if len(form) >= _SECRET_CHARACTERS), key=len, reverse=True)
        self._wishes: set[str] = set()
        self._tls = httpx2.create_ssl_context()
        for library in ("openai", "httpx2", "httpcore2"):  # Below this level they log whole URLs and headers.
            logging.getLogger(library).setLevel(logging.WARNING)
        try:
            self._completions(Exchange())  # The library imports much at first use, better done before control runs.
        except httpx2.InvalidURL:
            raise BadInput("Setting planner.url: give an address such as http://127.0.0.1:8080/v1.") from None

    def complete(self, prompt: Prompt, exchange: Exchange) -> Completion:
        """An endpoint that says what it wants instead is given that at once, and from then on."""
        while True:
            wishes = len(self._wishes)
            try:
                return self._complete(prompt, exchange)
            except ChatFailure:
                if len(self._wishes) == wishes or exchange.over.done():
                    raise

    def _complete(self, prompt: Prompt, exchange: Exchange) -> Completion:
        try:
            reply = _Reply.model_validate_json(self._completions(exchange).create(**self._request(prompt)).content)
        except openai.APIStatusError as error:
            failure = self._refusal(error.response, prompt)
        except ValidationError:
            failure = ChatFailure("link", f"{self._origin} sent something other than a chat completion")
        except ChatFailure as error:
            failure = error
        except (openai.OpenAIError, httpx2.HTTPError, OSError, ValueError, RecursionError) as error:
            failure = self._breakdown(error.__cause__ or error)
        else:
            return self._completion(reply)
        raise failure  # Outside the handler, so that the library's exception and its request are not chained to it.

    def _completions(self, exchange: Exchange) -> Any:
        client = openai.OpenAI(
            base_url=self._base,
            api_key=self._key or "none",
            default_query=self._query,
            max_retries=0,
            timeout=httpx2.Timeout(None, connect=_CONNECT_S),  # The caller's deadline cuts the socket.
            http_client=httpx2.Client(transport=Wire(self._tls, exchange), follow_redirects=False),
        )
        return client.chat.completions.with_raw_response

    def _request(self, prompt: Prompt) -> Json:
        content: str | list[Json] = plain_text(prompt.evidence)
        if prompt.picture is not None:
            jpeg = io.BytesIO()
            PIL.Image.fromarray(prompt.picture).save(jpeg, "JPEG", quality=JPEG_QUALITY, optimize=True)
            url = "data:image/jpeg;base64," + base64.b64encode(jpeg.getvalue()).decode()
            content = [{"type": "text", "text": content}, {"type": "image_url", "image_url": {"url": url}}]
        extras: Json = dict(self._settings.extra_body)
        cap = extras.pop("max_tokens", prompt.reply_tokens)
        newer = "max_completion_tokens" in (*extras, *self._wishes)
        extras.setdefault("max_completion_tokens" if newer else "max_tokens", cap)
        extras = {name: value for name, value in _NO_THINKING.items() if name in self._wishes} | extras
        if prompt.tools:
            extras["tools"] = [_without_empty(tool) if "properties" in self._wishes else tool for tool in prompt.tools]
        else:
            extras.pop("tool_choice", None)
        if prompt.schema:
            extras["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "call", "schema": prompt.schema},
            }
        return {
            "model": self._model,
            "messages": [{"role": "system", "content": prompt.rules}, {"role": "user", "content": content}],
            "extra_body": extras,
            "extra_headers": {"Authorization": f"Bearer {self._key}" if self._key else openai.omit},
        }

    def _completion(self, reply: _Reply) -> Completion:
        choice, call = reply.choices[0], None
        content = choice.message.content or ""
        text = content if isinstance(content, str) else "".join(part.text for part in content)
        if choice.message.tool_calls:
            function = choice.message.tool_calls[0].function
            arguments = "" if function.arguments is None else function.arguments
            written = arguments if isinstance(arguments, str) else json.dumps(arguments)
            call = self._cleared(function.name), self._cleared(written)
        counted = reply.usage.prompt_tokens if reply.usage else None
        return Completion(self._cleared(text), call, choice.finish_reason == "length", counted)

    def _refusal(self, response: httpx2.Response, prompt: Prompt) -> ChatFailure:
        status, words = response.status_code, " ".join(self._cleared(_explanation(response)).split())[:2000]
        code = f"HTTP {status} from {self._origin}"
        said = f"{code}, {words[:_QUOTED_CHARACTERS]!r}" if words else code
        if status in (401, 403) or (status == 400 and _BAD_KEY.search(words)):
            # Its words are left out, since servers quote parts of the key in them.
            source = "planner.key_file" if self._settings.key_file else f"${self._settings.key_env or KEY_VARIABLE}"
            what = "the API key was refused" if self._key else "an API key is needed"
            return ChatFailure("misconfigured", f"{what} ({code}); put a valid one in {source}")
        if status == 400:
            self._wishes.update(wish for wish, asks in _WISHES.items() if asks.search(words))
        if status in (408, 409, 425, 429) or status > 501:
            return ChatFailure("link", said, _retry_after_s(response))
        if status == 413 or _TOO_LONG.search(words):
            return ChatFailure("too_long", said)
        if status < 500 and _BAD_MODEL.search(words):
            return ChatFailure("misconfigured", f"the model {self._model!r} is unknown ({said}); check --planner-model")
        # llama-server gives these two as 500, and routers as 404. A 500 may also be one call that would not parse.
        if prompt.picture is not None and _NO_PICTURES.search(words):
            return ChatFailure("no_pictures", said)
        if prompt.tools and _NO_TOOLS.search(words) and (status != 500 or re.search("support|require", words)):
            return ChatFailure("no_tools", said)
        if status >= 500:
            return ChatFailure("link", said, _retry_after_s(response))
        if status in (400, 415, 422):
            return ChatFailure("rejected", said)
        if status == 404:
            advice = "check --planner-model, and that --planner-url ends as the server's does, usually in /v1"
            return ChatFailure("misconfigured", f"the model {self._model!r} was not found there ({said}); {advice}")
        return ChatFailure("misconfigured", f"{said}; check --planner-url and the account")

    def _breakdown(self, error: BaseException) -> ChatFailure:
        if isinstance(error, ChatFailure):
            return error
        why = self._cleared(str(error))[:_QUOTED_CHARACTERS] or type(error).__name__
        advice = "; check the certificate, and that the robot's clock is set" if "CERTIFICATE" in why else ""
        return ChatFailure("link", f"the connection to {self._origin} failed ({why}){advice}")

    def _cleared(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[key]")
        return text


def _read_key(settings: PlannerSettings) -> str:
    if settings.key_file:
        try:
            with settings.key_file.open(encoding="utf-8-sig", errors="replace") as file:
                key = file.read(8192).strip()
        except OSError as error:
            raise BadInput(f"Cannot read the file that planner.key_file names: {error.strerror}.") from None
        source, required = "The file that planner.key_file names", True
    else:
        key = os.environ.get(settings.key_env, "").strip()
        source = "The environment variable that planner.key_env names"
        required = settings.key_env not in ("", KEY_VARIABLE)
    if (key or required) and not _KEY.fullmatch(key):
        raise BadInput(f"{source} must hold the API key alone: one word of ASCII, without quotes.")
    return key


def _without_empty(tool: Json) -> Json:
    """A tool that takes no arguments, with no schema for them."""
    function = tool["function"]
    kept = {key: value for key, value in function.items() if key != "parameters" or value["properties"]}
    return tool | {"function": kept}


def _explanation(response: httpx2.Response) -> str:
    try:
        found = response.json()
    except (ValueError, RecursionError):
        return response.text
    found = found[0] if isinstance(found, list) and found else found
    for key in ("error", "message"):
        found = found.get(key, found) if isinstance(found, dict) else found
    return str(found)


def _retry_after_s(response: httpx2.Response) -> float:
    """The header holds either seconds or a date. Gemini has none, and gives the delay among the error's details."""
    delay = _RETRY_DELAY.search(response.text)
    value = response.headers.get("retry-after", delay[1] if delay else "0")
    try:
        return float(value) if value[:1].isdigit() else max(parsedate_to_datetime(value).timestamp() - time.time(), 0)
    except (ValueError, OverflowError):
        return 0.0
