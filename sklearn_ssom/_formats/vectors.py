"""Migrations of the estimators of vectors."""

from collections.abc import Callable
from typing import Any


def _soinn(state: dict[str, Any]) -> None:
    if "nodes_" in state:
        state["_n_islands_"] = 0


FROM_FORMAT_1: dict[str, Callable[[dict[str, Any]], None]] = {"SOINN": _soinn}
