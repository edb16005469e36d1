"""What the report shows of the samples themselves: symbols, numeric series or rows of a table."""

from abc import ABC, abstractmethod
from typing import Any

import narwhals as nw
import numpy as np
from scipy import sparse
from sklearn.utils.sparsefuncs import mean_variance_axis

from ..._input.layout import expand_ranges, starts_of
from ...cluster._sequences import SequenceClusterer
from ...cluster._series import SeriesClusterer
from .._hmm import hmm_in_words
from .._models import flat_steps, last_step
from .._numeric import read_shown_series
from .._scene import Scene
from .._style import plain_number, shorten
from .._tokens import read_tokens, sorted_rows, spread_by_weight
from .._units import in_user_units
from . import pictures

# The samples take about this many bytes of the file; beyond it, the longest lose their ends.
BUDGET = 3_000_000
MAX_STEPS = 5000
N_TOP = 5
N_LINES, MAX_PICTURED_STEPS = 100, 100
MAX_TABLE_COLUMNS = 200


class Contents(ABC):
    @abstractmethod
    def for_page(self) -> dict[str, Any]:
        """The samples' values, and how to read them."""

    @abstractmethod
    def cards(self, model: Any, clusters: np.ndarray) -> list[dict[str, Any]]:
        """For each cluster: its ``traits``, its ``typical`` rows and its ``pictures``."""


def contents_of(estimator: Any, given: Any, X: Any) -> Contents:
    """``given`` is what the user passed, and ``X`` what reaches the clusterer."""
    model = last_step(estimator)
    if isinstance(model, SequenceClusterer):
        return SymbolContents(model, X)
    if isinstance(model, SeriesClusterer):
        return SeriesContents(estimator, given, X)
    return RowContents(estimator, given, X)


def _first_steps(values: np.ndarray, lengths: np.ndarray) -> dict[str, Any]:
    """As many steps of each run as the budget holds."""
    step_bytes, limit = values[:1].nbytes, MAX_STEPS
    while limit > 1 and np.minimum(lengths, limit).sum() * step_bytes > BUDGET:
        limit = limit * 4 // 5
    kept = np.minimum(lengths, limit)
    values = values[expand_ranges(starts_of(lengths)[:-1], kept)]
    return {"values": values.ravel(), "starts": starts_of(kept), "lengths": lengths}


class Described(Contents):
    """Samples of a clusterer that has ``describe``, and an HMM for each cluster."""

    X: Any

    @abstractmethod
    def _picture(self, inside: np.ndarray, cluster: int) -> dict[str, Any]: ...

    def cards(self, model: Any, clusters: np.ndarray) -> list[dict[str, Any]]:
        cards, summaries = [], model.describe(self.X, N_TOP, labels=clusters)
        for summary, hmm in zip(summaries, model.models_, strict=True):
            inside = clusters == summary.cluster
            data = [self._picture(inside, summary.cluster)] if inside.any() else []
            traits = [[shorten(text, 100), amount] for text, amount in summary.contrasts()]
            cards.append(
                {
                    "traits": traits,
                    "traitsNote": "How much more common here than in the other clusters:"
                    if summary.ngrams
                    else "Medians of its members:",
                    "typical": summary.typical,
                    "pictures": [*data, pictures.hmm_picture(hmm)],
                    "model": hmm_in_words(hmm),
                }
            )
        return cards


class SymbolContents(Described):
    def __init__(self, model: Any, X: Any) -> None:
        self.X, self.tokens = X, read_tokens(model, X)
        self.table = self.tokens.table(self.tokens.usual_length(MAX_PICTURED_STEPS))
        self.order = sorted_rows(self.table)

    def for_page(self) -> dict[str, Any]:
        tokens = self.tokens
        codes = tokens.codes.astype(np.min_scalar_type(len(tokens.words)))
        return _first_steps(codes, tokens.lengths) | {
            "kind": "symbols",
            "firstRuns": np.searchsorted(tokens.owners, np.arange(tokens.n_samples + 1)),
            "words": tokens.words,
            "shades": tokens.shades,
            "legend": tokens.legend,
        }

    def _picture(self, inside: np.ndarray, cluster: int) -> dict[str, Any]:
        weights = self.tokens.string_weights(1.0 * inside)[self.order]
        rows = self.order[spread_by_weight(weights, N_LINES)]
        is_cut = bool(self.tokens.lengths[rows].max() > self.table.shape[1])
        return pictures.index_picture(self.table[rows], [c for _, c in self.tokens.legend], is_cut)


class SeriesContents(Described):
    def __init__(self, estimator: Any, given: Any, X: Any) -> None:
        self.X, self.shown = X, read_shown_series(estimator, given)
        # One scale for all cards, which a few spikes do not stretch.
        low, high = np.quantile(self.shown.series.frames[:, 0], [0.001, 0.999])
        self.limits = [low - (high - low) / 20, high + (high - low) / 20]

    def for_page(self) -> dict[str, Any]:
        series, channels = self.shown
        steps = _first_steps(series.frames.astype(np.float32), series.lengths)
        return steps | {"kind": "series", "channels": [shorten(name) for name in channels]}

    def _picture(self, inside: np.ndarray, cluster: int) -> dict[str, Any]:
        return pictures.series_picture(self.shown, 1.0 * inside, cluster, self.limits)


class RowContents(Contents):
    """Vectors, in the user's columns. What sets a cluster apart is its most unusual means."""

    def __init__(self, estimator: Any, given: Any, X: Any) -> None:
        names, values = _user_columns(estimator, given, X)
        self.X, self.n_columns, columns = X, len(names), np.arange(len(names))
        if sparse.issparse(values):
            variances = mean_variance_axis(sparse.csr_matrix(values, dtype=float), axis=0)[1]
            columns = np.sort(np.argsort(-variances, kind="stable")[:MAX_TABLE_COLUMNS])
            values = sparse.csr_matrix(values)[:, columns].toarray()
        self.names = [shorten(names[column]) for column in columns]
        self.values = np.ma.masked_invalid(np.asarray(values, dtype=float))
        self.means, spreads = self.values.mean(axis=0), self.values.std(axis=0).filled(0)
        self.spreads = np.where(spreads > 0, spreads, 1)

    def for_page(self) -> dict[str, Any]:
        width = np.clip(BUDGET // (8 * len(self.values)), 1, MAX_TABLE_COLUMNS)
        values = self.values[:, :width].filled(np.nan).ravel()
        return {
            "kind": "rows",
            "values": values,
            "columns": self.names[:width],
            "nColumns": self.n_columns,
        }

    def cards(self, model: Any, clusters: np.ndarray) -> list[dict[str, Any]]:
        return [self._card(np.flatnonzero(clusters == k)) for k in range(model.n_clusters_)]

    def _card(self, rows: np.ndarray) -> dict[str, Any]:
        if not len(rows):
            return {"traits": [], "typical": [], "pictures": []}
        scores = (self.values[rows] - self.means) / self.spreads
        centre, means = scores.mean(axis=0).filled(0), self.values[rows].mean(axis=0)
        known = np.flatnonzero(scores.count(axis=0))
        top = known[np.argsort(-abs(centre[known]), kind="stable")[: pictures.MAX_COLUMNS]]
        traits = [
            [self.names[k], f"{plain_number(means[k])} (overall {plain_number(self.means[k])})"]
            for k in top[:N_TOP]
            if abs(centre[k]) > 1e-9
        ]
        # A gap counts as an ordinary distance, so that a blank row is not the most typical.
        distances = np.square(scores - centre).filled(1).sum(axis=1)
        names = [self.names[k] for k in top]
        note = f"<br>({len(top)} of {self.n_columns:,} columns)" * (len(top) < self.n_columns)
        drawn = [
            pictures.spread_picture(scores[:, top].filled(np.nan), names, note),
            pictures.centre_picture(centre[top], means[top].filled(np.nan), names),
        ]
        typical = rows[np.argsort(distances, kind="stable")[:N_TOP]].tolist()
        return {"traits": traits, "typical": typical, "pictures": drawn if len(top) else []}


def _user_columns(estimator: Any, given: Any, X: Any) -> tuple[list[str], Any]:
    """The numbers that the user gave, or if those were no table, the ones that reach the model."""
    scene = Scene(estimator)
    frame = nw.from_native(given, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        numeric = [
            name for name, kind in frame.schema.items() if kind.is_numeric() or kind == nw.Boolean
        ]
        if numeric:
            columns = [frame.get_column(name).cast(nw.Float64).to_numpy() for name in numeric]
            return [*map(str, numeric)], np.column_stack(columns)
    elif scene.steps and getattr(given, "ndim", 0) == 2 and given.dtype.kind in "biuf":
        return [f"x{column}" for column in range(given.shape[1])], given
    if sparse.issparse(X) or not scene.steps:
        return scene.feature_names, X
    return in_user_units(flat_steps(estimator)[:-1], np.asarray(X, dtype=float))
