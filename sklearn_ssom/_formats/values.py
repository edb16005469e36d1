"""Values inside fitted state, which are saved as dicts so that a file names no private class."""

import dataclasses
from collections.abc import Callable
from typing import Any, TypeVar

Kind = TypeVar("Kind", bound=type)

_KINDS: dict[str, type] = {}
_NAMES: dict[type, str] = {}
TAG = "sklearn_ssom value"


def saved_as(name: str) -> Callable[[Kind], Kind]:
    """Let a dataclass stand in fitted state. This name and its fields are part of the format."""

    def register(kind: Kind) -> Kind:
        _KINDS[name], _NAMES[kind] = kind, name
        return kind

    return register


def to_plain(value: Any) -> Any:
    if type(value) in _NAMES:
        names = (field.name for field in dataclasses.fields(value))
        return {TAG: _NAMES[type(value)]} | {name: to_plain(getattr(value, name)) for name in names}
    return list(map(to_plain, value)) if type(value) is list else value


def from_plain(value: Any) -> Any:
    if type(value) is dict and TAG in value:
        fields = {name: from_plain(field) for name, field in value.items() if name != TAG}
        return _KINDS[value[TAG]](**fields)
    return list(map(from_plain, value)) if type(value) is list else value
