"""Compiled loops: arrays in, arrays out, no GIL, no knowledge of estimators.

``simd`` is the widest build of ``simd.pxi`` that is installed and that this CPU runs. The
environment variable ``SKLEARN_SSOM_SIMD`` (baseline, avx2 or avx512) caps it.
"""

import importlib.util
import os
from typing import TYPE_CHECKING

from .._parameters import one_of
from . import cpu

VARIANTS = ("baseline", "avx2", "avx512")


def supported_variants() -> list[str]:
    """Names of the builds that this CPU runs and that were compiled, narrowest first."""
    runnable = cpu.supported_variants()
    return [name for name in runnable if importlib.util.find_spec(f"{__name__}.{name}")]


if TYPE_CHECKING:
    from . import baseline as simd
else:
    _cap = os.environ.get("SKLEARN_SSOM_SIMD", VARIANTS[-1])
    one_of(*VARIANTS).check("SKLEARN_SSOM_SIMD", _cap)
    _allowed = VARIANTS[: VARIANTS.index(_cap) + 1]
    _variant = [name for name in supported_variants() if name in _allowed][-1]
    simd = importlib.import_module(f"{__name__}.{_variant}")

__all__ = ["simd", "supported_variants"]
