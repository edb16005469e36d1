"""Public sets of real sequences, from a folder that ``doc/benchmarks.rst`` describes."""

import gzip
from pathlib import Path

import numpy as np

from sklearn_ssom.datasets import load_genomes, load_proteins


def names(data: Path) -> list[str]:
    return sorted(path.name.partition(".")[0] for path in (data / "sequences").iterdir())


def load(data: Path, name: str) -> tuple[list, np.ndarray]:
    """The sequences and their labels."""
    if name.startswith("genomes"):
        return load_genomes(int(name.removeprefix("genomes ")))
    if name == "proteins":
        return load_proteins()
    if name == "languages":
        lines = (data / "languages.tsv").read_text(encoding="utf-8").splitlines()[1:]
        rows = [line.split("\t") for line in lines]
    elif name == "metagenome":
        text = gzip.decompress((data / "sequences/metagenome.fa.gz").read_bytes()).decode()
        records = [record.splitlines() for record in text.split(">")[1:]]
        rows = [(lines[0].split()[0], "".join(lines[1:])) for lines in records]
    else:
        text = gzip.decompress((data / f"sequences/{name}.tsv.gz").read_bytes()).decode()
        cells = (line.split("\t") for line in text.splitlines())
        rows = [(label, tokens.split(" ")) for label, tokens in cells]
    return [sequence for _, sequence in rows], np.array([label for label, _ in rows])
