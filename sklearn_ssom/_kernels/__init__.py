"""Compiled loops: arrays in, arrays out, no GIL, no knowledge of estimators.

``simd`` is the widest build of ``simd.pxi`` that this CPU runs. The environment variable
``SKLEARN_SSOM_SIMD`` (baseline, avx2 or avx512) caps it.
"""

import importlib
import os
from typing import TYPE_CHECKING

from .._parameters import one_of
from .cpu import supported_variants

VARIANTS = ("baseline", "avx2", "avx512")

if TYPE_CHECKING:
    from . import baseline as simd
else:
    _cap = os.environ.get("SKLEARN_SSOM_SIMD", VARIANTS[-1])
    one_of(*VARIANTS).check("SKLEARN_SSOM_SIMD", _cap)
    _variant = supported_variants()[: VARIANTS.index(_cap) + 1][-1]
    simd = importlib.import_module(f"{__name__}.{_variant}")

__all__ = ["simd", "supported_variants"]
