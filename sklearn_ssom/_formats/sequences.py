"""Migrations of the estimators of symbol sequences."""

from collections.abc import Callable
from typing import Any

FROM_FORMAT_1: dict[str, Callable[[dict[str, Any]], None]] = {}
