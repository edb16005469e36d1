"""Loaders for the sequences that ship with the package."""

import gzip
from importlib import resources

import numpy as np

from .._parameters import NONE, integer

ORGANISMS = ("dog", "e_coli", "fruit_fly", "h_pylori", "human", "mouse")
GENOME_LENGTH = 150_000


def _lines(name: str) -> list[str]:
    packed = (resources.files(__package__) / "data" / name).read_bytes()
    return gzip.decompress(packed).decode("ascii").splitlines()


def load_genomes(
    window: int | None = 3000, step: int | None = None
) -> tuple[list[str], np.ndarray]:
    """Load windows of 150,000 bases from each of six genomes.

    The loci come from the public assemblies of human (hg38), mouse (mm10), dog (canFam3), fruit
    fly (chromosome 2R), E. coli K-12 MG1655 and H. pylori G27, as shipped in the Debian packages
    augustus-doc and ragout-examples. The three mammals share one locus, so they are hard to tell
    apart. Repeats are in lower case, and unknown bases are N.

    Parameters
    ----------
    window : int or None, default=3000
        Bases in a window. None gives each locus whole.
    step : int, default=None
        Bases between the starts of windows; by default, ``window``.

    Returns
    -------
    X : list of str
    y : ndarray of str
        The organism of each window.
    """
    (NONE | integer(1, GENOME_LENGTH)).check("window", window)
    (NONE | integer(1)).check("step", step)
    X, y = [], []
    for organism in ORGANISMS:
        locus = "".join(_lines(f"{organism}.fa.gz")[1:])
        size = window or len(locus)
        starts = range(0, len(locus) - size + 1, step or size)
        X += [locus[start : start + size] for start in starts]
        y += [organism] * len(starts)
    return X, np.array(y)


def load_proteins() -> tuple[list[str], np.ndarray]:
    """Load 244 protein domains of four families.

    They are the Pfam seed alignments in the Debian package hmmer-examples, without their gaps.

    Returns
    -------
    X : list of str
    y : ndarray of str
        The Pfam family of each domain.
    """
    families, sequences = zip(*map(str.split, _lines("proteins.tsv.gz")[1:]), strict=True)
    return list(sequences), np.array(families)
