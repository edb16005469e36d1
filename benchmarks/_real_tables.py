"""Labelled tables: scikit-learn's, three of the data folder, and UCR series read as rows."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.preprocessing import scale

Labelled = Iterator[tuple[str, np.ndarray, np.ndarray]]


def bundled() -> Labelled:
    for name in "iris", "wine", "breast_cancer", "digits":
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        yield name, X, y
        yield f"{name}, scaled", scale(X), y


def tables(data: Path) -> Labelled:
    for name in "olives", "penguins", "tissues":
        frame = pd.read_csv(data / "tables" / f"{name}.csv.gz").dropna()
        yield f"{name}, scaled", scale(frame.iloc[:, 1:]), pd.factorize(frame["label"])[0]


def series(data: Path, *names: str) -> Labelled:
    for name in names:
        paths = sorted((data / "ucr").glob(f"{name}_*.tsv.gz"))
        rows = np.vstack([np.loadtxt(path) for path in paths])
        yield name, rows[:, 1:], pd.factorize(rows[:, 0])[0]
