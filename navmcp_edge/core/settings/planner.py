"""The `[planner]` settings."""

from __future__ import annotations

from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import Field, JsonValue, SecretStr, field_serializer, field_validator, model_validator
from pydantic_core import PydanticCustomError

from navmcp_edge.core.profile import Section, matching
from navmcp_edge.core.settings.paths import FilePath
from navmcp_edge.core.settings.urls import is_usable

KEY_VARIABLE = "OPENAI_API_KEY"
MIN_CONTEXT_TOKENS = 3584
"""The tools, a picture and the reply leave too little of a smaller context for evidence."""
_OWN_FIELDS = frozenset({"model", "messages", "tools", "response_format", "stream"})


def origin(url: str) -> str:
    """The part of a URL that may be shown: some services take a key in the path or the query."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}"


class PlannerSettings(Section):
    kind: Literal["rules", "local", "remote"] = "rules"
    url: SecretStr | None = None
    model: str | None = Field(None, min_length=1, max_length=4096)
    projector: FilePath | None = None
    key_env: Annotated[str, matching(r"([A-Za-z_][A-Za-z0-9_]*)?", "a variable's name, not the key")] = KEY_VARIABLE
    key_file: FilePath | None = None
    send_pictures: bool = True
    picture_px: int = Field(448, ge=64, le=1024)
    context_tokens: int = Field(8192, ge=MIN_CONTEXT_TOKENS, le=262_144)
    timeout_s: float = Field(45.0, gt=0, le=3600)
    mcp_call_s: float = Field(45.0, gt=0, le=3600)
    retries: int = Field(2, ge=0, le=10)
    extra_body: dict[str, JsonValue] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _a_url_means_remote(cls, given: Any) -> Any:
        return {"kind": "remote"} | given if isinstance(given, dict) and given.get("url") is not None else given

    @model_validator(mode="after")
    def _complete(self) -> PlannerSettings:
        if self.kind == "remote" and not self.url:
            raise _problem("the remote planner has no default endpoint; give --planner-url or planner.url")
        if self.kind == "remote" and not self.model:
            raise _problem("the remote planner needs the name of a model; give --planner-model or planner.model")
        if self.model and "kind" not in self.model_fields_set:
            raise _problem("a model is named but no planner; add --planner local, or --planner-url for a remote one")
        return self

    @field_validator("url")
    @classmethod
    def _usable_url(cls, url: SecretStr | None) -> SecretStr | None:
        if url is None:
            return None
        text = url.get_secret_value()
        if not is_usable(text, "http", "https"):
            raise _problem("give an http or https address, such as http://127.0.0.1:8080/v1")
        if "@" in urlsplit(text).netloc:
            raise _problem("it must not hold a user or password; give the key by planner.key_env or planner.key_file")
        return url

    @field_validator("extra_body")
    @classmethod
    def _only_extras(cls, extras: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if taken := sorted(_OWN_FIELDS & extras.keys()):
            raise _problem(f"the planner sets {taken[0]} itself; remove it")
        return extras

    @field_serializer("url", when_used="json-unless-none")
    def _shown_url(self, url: SecretStr) -> str:
        return origin(url.get_secret_value())


def _problem(message: Any) -> PydanticCustomError:
    return PydanticCustomError("planner", message)
