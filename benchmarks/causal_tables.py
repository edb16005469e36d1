"""How the causal map's regimes follow known groups in real tables.

The data folder's ``tables`` holds ``penguins.csv.gz`` and
``olives.csv.gz``, label first, and ``sachs.tsv.gz``: eleven proteins, then the interventions.
"""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from sklearn.datasets import load_iris, load_wine
from sklearn.metrics import normalized_mutual_info_score

from sklearn_ssom import CausalSOM

from ._causal_peers import mixture_by_bic
from ._harness import table


def tables(folder: Path) -> Iterator[tuple]:
    for name in ("penguins", "olives"):
        frame = pd.read_csv(folder / f"{name}.csv.gz").dropna()
        yield name, frame.iloc[:, 1:].to_numpy(), frame.iloc[:, 0]
    frame = pd.read_csv(folder / "sachs.tsv.gz", sep="\t")
    yield "Sachs", frame.iloc[:, :11].to_numpy(), frame.groupby(list(frame)[11:]).ngroup()
    yield "iris", *load_iris(return_X_y=True)
    yield "wine", *load_wine(return_X_y=True)


def row(name: str, X, groups) -> list[object]:
    som = CausalSOM(random_state=0).fit(X)
    cells: list[object] = [name, len(set(groups))]
    for found in (som.node_regimes_[som.labels_], mixture_by_bic(X).predict(X)):
        cells += [len(set(found)), f"{normalized_mutual_info_score(groups, found):.2f}"]
    return cells


def run(data: Path):
    yield table(
        "Normalised mutual information (NMI) with known groups",
        ["table", "groups", "regimes", "their NMI", "mixture components", "their NMI"],
        (row(*one) for one in tables(data / "tables")),
    )
