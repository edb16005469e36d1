"""Models saved by earlier releases open, whole.

``python -m tests.test_saved_models`` adds the files of a new format or estimator.
"""

import io
import pickle
import re
from pathlib import Path

import joblib
import pytest

from sklearn_ssom import _formats

from .catalogue import ESTIMATORS, assert_same_outputs, data_for, fitted, outputs

FOLDER = Path(__file__).parent / "saved"


def path_for(name):
    return FOLDER / f"format_{_formats.FORMAT_VERSION}" / f"{name}.joblib"


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*/*.joblib")), ids=lambda path: path.stem)
def test_a_committed_model_gives_its_recorded_output(path):
    saved = joblib.load(path)
    model = saved["model"]
    assert path.parent.name == f"format_{saved['format_version']}"
    assert vars(model).keys() == vars(fitted(type(model).__name__)).keys()
    # Kernels for different CPUs round differently.
    found = outputs(model, saved["X"])
    recorded = {method: found[method] for method in saved["outputs"]}
    assert_same_outputs(recorded, saved["outputs"], tolerance=1e-3)
    if hasattr(model, "partial_fit") and hasattr(model, "labels_"):
        assert len(model.partial_fit(saved["X"]).labels_) == len(saved["X"])


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_estimator_has_a_committed_model_that_names_only_public_classes(name):
    modules = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, item):
            modules.add(module)
            return super().find_class(module, item)

    Recorder(io.BytesIO(pickle.dumps(fitted(name)))).load()
    assert [module for module in modules if module[:7] == "sklearn" and "._" in module] == []
    assert not re.search(rb"sklearn_ssom\.(\w+\.)*_", pickle.dumps(fitted(name)))
    assert list(FOLDER.glob(f"*/{name}.joblib"))


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_newer_format_is_refused(name, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(_formats, "FORMAT_VERSION", _formats.FORMAT_VERSION + 1)
        saved = pickle.dumps(fitted(name))
    with pytest.raises(ValueError, match="upgrade sklearn-ssom"):
        pickle.loads(saved)


if __name__ == "__main__":
    for name in ESTIMATORS:
        if not path_for(name).exists():
            model, X = fitted(name), data_for(name)[0][:6]
            saved = {"model": model, "X": X, "outputs": outputs(model, X)}
            path_for(name).parent.mkdir(parents=True, exist_ok=True)
            joblib.dump(
                saved | {"format_version": _formats.FORMAT_VERSION}, path_for(name), compress=9
            )
