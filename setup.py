"""Compile every ``.pyx`` file in ``sklearn_ssom/_kernels``."""

import os
import re
import sys
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

MSVC = sys.platform == "win32"
# What is built for, which on macOS need not be the machine that builds.
TARGETS = re.findall(r"-arch\s+(\S+)", os.environ.get("ARCHFLAGS", "")) or [
    sysconfig.get_platform().split("-")[-1]
]
X86 = set(TARGETS) == {"x86_64"}

# A file whose name ends in an instruction set is built for it, and only on x86 with GCC or Clang.
INSTRUCTION_SETS = {
    "avx2": ["-mavx2", "-mfma"],
    "avx512": ["-mavx512f", "-mavx512dq", "-mavx512vl", "-mavx512bw", "-mfma"],
}
OPTIMISE = (
    ["/O2"] if MSVC else ["-O3", "-g0", "-fno-math-errno", "-fno-wrapv", "-Wno-uninitialized"]
)

extensions = [
    Extension(
        f"sklearn_ssom._kernels.{source.stem}",
        [source.as_posix()],
        extra_compile_args=OPTIMISE + INSTRUCTION_SETS.get(source.stem.split("_")[-1], []),
    )
    for source in sorted(Path("sklearn_ssom/_kernels").glob("*.pyx"))
    if source.stem.split("_")[-1] not in INSTRUCTION_SETS or (X86 and not MSVC)
]

setup(
    options={"build_ext": {"parallel": True}},
    ext_modules=cythonize(
        extensions,
        build_dir="build/cython",
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "cdivision": True,
            "initializedcheck": False,
        },
    ),
)
