"""Layers of settings: the profiles that a settings file names, then that file, then the command line."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any, get_args

import tomli

from navmcp_edge.core.errors import BadInput
from navmcp_edge.core.profile import RobotProfile, Section

Table = dict[str, Any]

_KINDS = ("boards", "robots", "cameras")
_MAX_CHARACTERS, _MAX_DEPTH = 250_000, 32


@dataclass(frozen=True)
class Layer:
    origin: str
    """Where a person would go to change it; empty for the command line."""
    values: Table


def shipped_profiles() -> dict[str, Path]:
    """The profiles that come with the package, by name."""
    folder = Path(str(resources.files("firmware_config")))
    return {file.stem: file for kind in _KINDS for file in sorted((folder / kind).glob("*.toml"))}


def shipped_robot(name: str) -> RobotProfile:
    """The body and camera that one shipped profile describes."""
    return RobotProfile.model_validate(read_toml(shipped_profiles()[name], "profile")["robot"])


def read_layers(file: Path, model: type[Section]) -> list[Layer]:
    """The file's profiles in the order named, and then the file itself."""
    own = Layer(str(file), read_toml(file, "settings file"))
    names = own.values.get("profiles", [])
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise BadInput(f'Setting profiles in {file} must be a list of names, such as ["go2", "d435i-nose"].')
    layers = []
    for name in names:
        profile = _find(name, file)
        values = read_toml(profile, "profile")
        if "profiles" in values:
            raise BadInput(f"The profile {profile} names other profiles. Name them all in {file}.")
        layers.append(Layer(str(profile), _anchored(values, model, profile.absolute().parent)))
    return [*layers, own]


def merge(lower: Table, upper: Table) -> Table:
    """Tables merge key by key; any other value, a list included, replaces the one below."""
    merged = dict(lower)
    for key, value in upper.items():
        below = lower.get(key, {})
        if isinstance(value, dict):
            # A lower layer's wrong value is kept, so that validation reports it.
            value = merge(below, value) if isinstance(below, dict) else below
        merged[key] = value
    return merged


def blame(layers: Sequence[Layer], name: Sequence[int | str], value: object) -> str:
    """The origin of the top layer that gives this value this name. Empty if it took several layers to make it."""
    for layer in reversed(layers):
        given: Any = layer.values
        for part in name:
            given = given.get(part) if isinstance(given, dict) else None
        if given == value:
            return layer.origin
    return ""


def _find(name: str, file: Path) -> Path:
    if name.endswith(".toml"):
        return file.parent / Path(name).expanduser()
    shipped = shipped_profiles()
    if name not in shipped:
        raise BadInput(
            f"Unknown profile {name[:60]!r} in {file}. Choose from {', '.join(shipped)}, or give a .toml file's path."
        )
    return shipped[name]


def read_toml(file: Path, what: str) -> Table:
    try:
        with file.open(encoding="utf-8-sig") as opened:
            text = opened.read(_MAX_CHARACTERS + 1)
        if len(text) > _MAX_CHARACTERS:
            raise BadInput(
                f"The {what} {file} has over {_MAX_CHARACTERS:,} characters. Check that it is the right file."
            )
        if not _is_shallow(values := tomli.loads(text), _MAX_DEPTH):
            raise RecursionError
    except RecursionError:
        raise BadInput(f"The {what} {file} nests its values more than {_MAX_DEPTH} deep.") from None
    except OSError as error:
        raise BadInput(f"Cannot read the {what} {file}: {error.strerror}.") from None
    except ValueError as error:
        raise BadInput(f"The {what} {file} is not valid TOML in UTF-8: {error}.") from None
    return values


def _is_shallow(value: object, depth: int) -> bool:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return depth >= 0 and all(_is_shallow(part, depth - 1) for part in inner)


def _anchored(values: Table, model: type[Section], folder: Path) -> Table:
    """Paths made absolute, since after merging nothing says which file they were relative to."""
    anchored = dict(values)
    for key, field in model.model_fields.items():
        value, kind = values.get(key), field.annotation
        if isinstance(value, dict) and isinstance(kind, type) and issubclass(kind, Section):
            anchored[key] = _anchored(value, kind, folder)
        elif isinstance(value, str) and _is_path(kind):
            anchored[key] = folder / Path(value).expanduser()
    return anchored


def _is_path(kind: object) -> bool:
    return kind is Path or any(_is_path(part) for part in get_args(kind))
