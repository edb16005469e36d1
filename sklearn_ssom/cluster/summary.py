"""A plain account of what sets each cluster apart."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import xlogy
from sklearn.metrics.pairwise import cosine_similarity

from .._input.layout import Samples
from ..hmm import _engine
from ..hmm._model import Model

DURATION_STEPS = 200_000
# Hennig's (2007) guide to mean Jaccard overlaps.
STABLE, DOUBTFUL = 0.75, 0.6
# N-grams whose frequencies correlate more than this tell the same story.
ECHO, CANDIDATES_PER_NGRAM = 0.95, 10


@dataclass(frozen=True)
class ClusterSummary:
    """What sets one cluster apart. Print it for a few lines of text.

    Attributes
    ----------
    cluster : int
    size : int
        Number of its members among the samples described.
    ngrams : dict
        Its most distinctive n-grams, each with its frequency here over that in the other clusters.
    typical : list of int
        Positions of the members closest to the cluster's mean, no two of them copies.
    state_durations : list of float
        Mean number of steps for which its members stay in each state of its HMM; 0 if none enters.
    share : float
        Its share of the samples described.
    median_length : float
        Of its members, in steps.
    stability : float
        As in the clusterer's ``stability_``.
    traits : dict
        For series: the most distinctive traits, each with its median here and elsewhere.
    example : str
        For symbols: the start of its most typical member, with runs counted.
    """

    cluster: int
    size: int
    ngrams: dict[str, float]
    typical: list[int]
    state_durations: list[float]
    share: float = float("nan")
    median_length: float = float("nan")
    stability: float = float("nan")
    traits: dict[str, tuple[float, float]] = field(default_factory=dict)
    example: str = ""

    def contrasts(self) -> list[tuple[str, str]]:
        """Its n-grams or traits, each with a few words on how much it stands out."""
        ngrams = [(name, _times(ratio)) for name, ratio in self.ngrams.items()]
        traits = self.traits.items()
        return ngrams + [(name, f"{_rounded(a)}, others {_rounded(b)}") for name, (a, b) in traits]

    def __str__(self) -> str:
        noun = "sample" if self.size == 1 else "samples"
        head = f"Cluster {self.cluster}: {self.size:,} {noun} ({self.share:.0%})"
        head += f", typically {self.median_length:,.0f} steps long" * (self.median_length > 0)
        if self.stability == self.stability:
            head += f"; {stability_word(self.stability)} ({self.stability:.2f})"
        ngrams = (f"{name!r} ({_times(ratio)})" for name, ratio in self.ngrams.items())
        traits = (
            f"{name} {_rounded(a)} (others {_rounded(b)})" for name, (a, b) in self.traits.items()
        )
        stays = [f"{steps:.1f}" for steps in self.state_durations if steps]
        lines = {
            "more common here": ", ".join(ngrams),
            "stands out by": ", ".join(traits),
            "for example": self.example,
            "typical members, by position": ", ".join(map(str, self.typical)),
            "steps spent in each hidden state at a time": ", ".join(stays) * (len(stays) > 1),
        }
        return "\n".join([head, *(f"  {name}: {text}" for name, text in lines.items() if text)])


def stability_word(overlap: float) -> str:
    overlap = round(overlap, 2)  # as it is printed
    return "stable" if overlap >= STABLE else "loose" if overlap >= DOUBTFUL else "unstable"


def _times(ratio: float) -> str:
    return "almost only here" if ratio >= 100 else f"{ratio:.1f}x"


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value:.3g}"


def distinctive_ngrams(
    frequencies: Any, lengths: np.ndarray, inside: np.ndarray, names: np.ndarray, n_top: int
) -> dict[str, float]:
    """The over-represented n-grams with the most evidence, by the Poisson deviance.

    One that rises and falls over the members with a better one says nothing new, and is left out.
    """
    here, elsewhere = (frequencies.T @ (lengths * side) for side in (inside, ~inside))
    if not here.any() or not elsewhere.any():
        return {}
    expected = (elsewhere + 0.5) * here.sum() / elsewhere.sum()
    evidence = np.where(here > expected, xlogy(here, here / expected) - here + expected, 0)
    ranked = np.argsort(-evidence, kind="stable")[: CANDIDATES_PER_NGRAM * n_top]
    ranked = ranked[evidence[ranked] > 0]
    if not len(ranked):
        return {}
    # Among the members alone, since across clusters all their marks go together.
    members = frequencies[:, ranked][inside].toarray()
    members -= members[0].copy()  # so that a constant is exactly zero
    is_echo = cosine_similarity((members - members.mean(axis=0)).T) > ECHO
    best = ranked[~np.triu(is_echo, 1).any(axis=0)][:n_top]
    return {names[k]: float(here[k] / expected[k]) for k in best}


def distinctive_traits(
    values: np.ndarray, inside: np.ndarray, names: np.ndarray, n_top: int
) -> dict[str, tuple[float, float]]:
    """The columns whose ranks differ most between the members and the rest, with their medians."""
    if inside.all() or not inside.any():
        return {}
    from scipy.stats import rankdata  # slow to import

    ranks = rankdata(values, axis=0)
    gaps = abs(ranks[inside].mean(axis=0) - ranks[~inside].mean(axis=0))
    here, elsewhere = (np.median(values[side], axis=0).tolist() for side in (inside, ~inside))
    best = np.argsort(-gaps, kind="stable")[:n_top]
    return {names[k]: (here[k], elsewhere[k]) for k in best if gaps[k] > 0}


def typical_members(
    rows: np.ndarray, centrality: np.ndarray, keys: np.ndarray, n_top: int
) -> list[int]:
    """The most central rows, of which no two are copies."""
    firsts = np.sort(np.unique(keys, return_index=True)[1])
    return rows[firsts[np.argsort(-centrality[firsts], kind="stable")[:n_top]]].tolist()


def observed_durations(model: Model, samples: Samples, rows: np.ndarray) -> list[float]:
    """How long the members' likeliest paths stay in each state, which their ends cut short."""
    if not len(rows):
        return [0.0] * model.n_states
    stride = 1 + samples.lengths[rows].sum() // DURATION_STEPS
    observations = model.family.read(samples[rows[::stride]])
    path = _engine.best_paths(model, observations)[1]
    is_entry = np.diff(path, prepend=-1) != 0
    is_entry[observations.steps.first_steps] = True
    entries = np.bincount(path[is_entry], minlength=model.n_states)
    return (np.bincount(path, minlength=model.n_states) / np.maximum(entries, 1)).tolist()
