"""Run benchmarks on one thread, and write their tables to ``doc/results``."""

import importlib
import os
import pkgutil
import sys
from pathlib import Path

# Libraries read these as they load. The targets are stated for one AVX2 core.
for variable in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
    os.environ.setdefault(f"{variable}_NUM_THREADS", "1")
os.environ.setdefault("SKLEARN_SSOM_SIMD", "avx2")

HERE = Path(__file__).parent
RESULTS = HERE.parent / "doc" / "results"
ALL = [module.name for module in pkgutil.iter_modules([str(HERE)]) if module.name[0] != "_"]

if __name__ == "__main__":
    for name in sys.argv[1:] or ALL:
        text = "\n".join(importlib.import_module(f"benchmarks.{name}").run())
        print(text, flush=True)
        RESULTS.mkdir(exist_ok=True)
        (RESULTS / f"{name}.rst").write_text(text, encoding="utf-8")
