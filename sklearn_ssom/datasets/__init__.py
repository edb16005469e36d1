"""Bundled sequences, and generators with known answers."""

from ._bundled import load_genomes, load_proteins
from ._causal_mixture import make_causal_mixture
from ._hmm_sequences import make_hmm_sequences
from ._motif_sequences import make_motif_sequences

__all__ = [
    "load_genomes",
    "load_proteins",
    "make_causal_mixture",
    "make_hmm_sequences",
    "make_motif_sequences",
]
