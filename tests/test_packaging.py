"""Building for another machine, importing what was built, and finding the source."""

import copy
import inspect
import pickle
import runpy
import subprocess
import sys
from pathlib import Path
from unittest.mock import MagicMock

import pytest

import sklearn_ssom
from sklearn_ssom import preprocessing, timeseries

ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize(
    ("platform", "flags", "is_x86"),
    [
        ("linux-x86_64", "", True),
        ("linux-aarch64", "", False),
        ("macosx-11.0-arm64", "-arch x86_64", True),
        ("macosx-10.9-x86_64", "-arch arm64", False),
        ("macosx-10.9-x86_64", "-arch x86_64 -arch arm64", False),
        ("macosx-10.9-universal2", "", False),
    ],
)
def test_the_target_decides_which_kernels_are_built(platform, flags, is_x86, monkeypatch):
    tools = MagicMock()
    for name in ("setuptools", "Cython.Build"):
        monkeypatch.setitem(sys.modules, name, tools)
    monkeypatch.setattr("sysconfig.get_platform", lambda: platform)
    monkeypatch.setenv("ARCHFLAGS", flags)
    monkeypatch.chdir(ROOT)
    runpy.run_path("setup.py")
    built = [call.args[0].rpartition(".")[2] for call in tools.Extension.call_args_list]
    assert "baseline" in built
    assert any("avx" in name for name in built) == is_x86


def test_import_takes_a_kernel_that_exists():
    script = """
import sys
for name in ("avx2", "avx512", "hierarchy_avx2"):
    sys.modules[f"sklearn_ssom._kernels.{name}"] = None
from sklearn_ssom._kernels import simd
print(simd.__name__)
"""
    assert subprocess.check_output([sys.executable, "-c", script]).strip().endswith(b"baseline")


@pytest.mark.parametrize("package", [sklearn_ssom, preprocessing, timeseries])
def test_inspect_finds_the_source_of_every_public_name(package):
    for name in package.__all__:
        source = inspect.getsource(getattr(package, name))
        assert f"class {name}" in source or f"def {name}" in source


class Subclass(sklearn_ssom.SOINN):
    pass


@pytest.mark.parametrize("kind", [sklearn_ssom.SphericalSOM, Subclass])
def test_copies_and_pickles_keep_their_class(kind):
    model = kind(random_state=3)
    for twin in (copy.copy(model), copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert (type(twin), vars(twin)) == (kind, vars(model))
