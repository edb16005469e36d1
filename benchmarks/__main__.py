"""Run benchmarks on one thread, and write their tables to ``doc/results``."""

import argparse
import importlib
import inspect
import os
import pkgutil
from pathlib import Path

# Libraries read these as they load. The targets are stated for one AVX2 core.
for variable in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
    os.environ.setdefault(f"{variable}_NUM_THREADS", "1")
os.environ.setdefault("SKLEARN_SSOM_SIMD", "avx2")

HERE = Path(__file__).parent
RESULTS = HERE.parent / "doc" / "results"
ALL = [module.name for module in pkgutil.iter_modules([str(HERE)]) if module.name[0] != "_"]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", default=ALL)
    parser.add_argument("--data", type=Path, help="the folder of public data sets")
    arguments = parser.parse_args()
    for name in arguments.names:
        run = importlib.import_module(f"benchmarks.{name}").run
        needs_data = bool(inspect.signature(run).parameters)
        if needs_data and arguments.data is None:
            print(f"{name} needs --data; skipped.")
            continue
        tables = []
        for table in run(arguments.data) if needs_data else run():
            print(table, flush=True)
            tables.append(table)
        RESULTS.mkdir(exist_ok=True)
        (RESULTS / f"{name}.rst").write_text("\n".join(tables), encoding="utf-8")
