"""Static figures of numeric series: by cluster, and one recording by regime."""

from typing import Any, Self

import numpy as np

from .._input.series import channel_names
from ._by_cluster import ByClusterDisplay, Members, read_members
from ._display import Display, add_legend, literal, swatches
from ._layers import NO_LABEL, label_layer
from ._models import rereadable
from ._numeric import ShownSeries, read_shown_series
from ._scene import feature_column
from ._style import MAX_LEGEND_ENTRIES, category_color, load

N_EXAMPLES = 30
MAX_CHANNELS = 6
PALENESS = 0.55


class SeriesClusterDisplay(ByClusterDisplay):
    """Up to 30 series of each cluster, under the mean of all its series. Gaps are bridged.

    Attributes
    ----------
    figure_ : the matplotlib figure
    axes_ : ndarray of Axes, one for each of ``clusters_``
    """

    def __init__(self, members: Members, shown: ShownSeries, channel: int) -> None:
        super().__init__(members)
        self.shown = shown
        self.channel = channel

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, *, channel: Any = 0, sample_weight: Any = None, ax: Any = None
    ) -> Self:
        """Draw one ``channel`` of ``X``, by name or position, by the clusters of any clusterer."""
        X = rereadable(X)
        members, shown = (
            read_members(estimator, X, sample_weight)[2],
            read_shown_series(estimator, X),
        )
        return cls(members, shown, feature_column(shown.channels, channel)).plot(ax)

    def _draw(self, ax: Any) -> None:
        super()._draw(ax)
        for panel in self.axes_[1:]:
            panel.sharex(self.ax_)
            panel.sharey(self.ax_)
        self.ax_.autoscale()

    def _draw_cluster(self, ax: Any, weights: np.ndarray) -> None:
        color, names = category_color(self.members.clusters[weights.argmax()]), self.shown.channels
        rows = self.shown.examples(weights, N_EXAMPLES)
        for row in rows:
            ax.plot(self.shown.values(row, self.channel), color=color, alpha=0.4, linewidth=0.6)
        ax.plot(self.shown.mean(weights, self.channel), color="black", linewidth=1.3)
        some = f"\n(1 of {len(names)} channels)" * (len(names) > 1)
        ax.set(xlabel=f"timestep ({len(rows)} series, and the mean of all)", xmargin=0)
        ax.set_ylabel(literal(names[self.channel], 20) + some)


class RecordingDisplay(Display):
    """One recording on its own time axis, with its regimes as colours behind it.

    Attributes
    ----------
    figure_ : the matplotlib figure
    axes_ : ndarray of Axes, one for each channel
    spans_ : for each of ``axes_``, a list with a PolyCollection for each regime
    """

    def __init__(self, X: Any, path: Any, time: Any = None, channels: Any = None) -> None:
        self.values, names, times = _read_recording(X)
        self.times = times if time is None else _as_times(time)
        self.time_name = getattr(getattr(X, "index", None) if time is None else time, "name", None)
        for title, steps in {"path": path, "time": self.times}.items():
            if np.shape(steps) != (len(self.values),):
                raise ValueError(
                    f"X has {len(self.values):,} rows, but {title} has shape {np.shape(steps)}; "
                    "pass one recording, and one item for each of its rows."
                )
        regimes = label_layer(path, as_classes=True)
        prefix = "state " * (np.asarray(path).dtype.kind in "iu")
        self.codes = regimes.values
        self.regimes = [prefix * (name != NO_LABEL) + name for name in regimes.categories or []]
        # A state keeps its colour in a recording that lacks some of the others.
        self.shades = [*map(int, regimes.categories or [])] if prefix else range(len(self.regimes))
        chosen = range(min(len(names), MAX_CHANNELS)) if channels is None else channels
        chosen = [chosen] if np.ndim(chosen) == 0 else chosen
        self.names, self.columns = names, [feature_column(names, channel) for channel in chosen]

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, *, time: Any = None, channels: Any = None, ax: Any = None
    ) -> Self:
        """Draw ``X`` with the states that ``estimator.predict(X)`` gives its rows.

        The estimator may be a ``GaussianHMM``, or a Pipeline that ends in one. The other
        parameters are those of :meth:`from_path`.
        """
        return cls(X, estimator.predict(X), time, channels).plot(ax)

    @classmethod
    def from_path(
        cls, X: Any, path: Any, *, time: Any = None, channels: Any = None, ax: Any = None
    ) -> Self:
        """Draw ``X``, which has a row for each step, with a state or a name for each row.

        ``time`` holds each row's time; by default a pandas index, or the row number. ``channels``
        are names or positions; by default the first six.
        """
        return cls(X, path, time, channels).plot(ax)

    def _size(self) -> tuple[float, float]:
        return 11.0, 1.2 + 1.4 * len(self.columns)

    def _draw(self, ax: Any) -> None:
        panels = self._panels(ax, len(self.columns), 1)
        for panel, column in zip(panels, self.columns, strict=True):
            if panel is not panels[0]:
                panel.sharex(panels[0])
            (line,) = panel.plot(self.times, self.values[:, column], color="0.1", linewidth=0.8)
            panel.set(ylabel=literal(self.names[column], 20), xmargin=0)
            panel.tick_params(labelbottom=panel is panels[-1])
        self.spans_ = [self._shade(panel, line.get_xdata(orig=False)) for panel in panels]
        dates, axis = load("matplotlib.dates"), panels[-1].xaxis
        if isinstance(locator := axis.get_major_locator(), dates.AutoDateLocator):
            axis.set_major_formatter(dates.ConciseDateFormatter(locator, tz=locator.tz))
        panels[-1].set_xlabel(literal(self.time_name or "time"))
        if len(self.columns) < len(self.names):
            note = f"{len(self.columns)} of {len(self.names):,} channels"
            panels[0].set_title(note, loc="left", size="small")
        shades = self.shades[:MAX_LEGEND_ENTRIES]
        add_legend(panels[0], swatches(shades, PALENESS), self.regimes[: len(shades)])

    def _shade(self, ax: Any, times: np.ndarray) -> list[Any]:
        """A regime lasts from its first row to the first row of the next."""
        firsts = np.flatnonzero(np.diff(self.codes, prepend=-1))
        spans = np.column_stack([times[firsts], np.diff(times[firsts], append=times[-1])])
        collections = []
        for code, shade in enumerate(self.shades):
            left, width = spans[self.codes[firsts] == code].T[..., None]
            corners = np.broadcast_arrays(left + width * [0, 1, 1, 0], [0, 0, 1, 1])
            collection = load("matplotlib.collections").PolyCollection(
                np.stack(corners, axis=-1),
                facecolors=category_color(shade, PALENESS),
                linewidths=0,
                transform=ax.get_xaxis_transform(),
            )
            collections.append(ax.add_collection(collection, autolim=False))
        return collections


def _read_recording(X: Any) -> tuple[np.ndarray, list[str], Any]:
    """Its values with NaN in the gaps, the names of its channels, and its times."""
    try:
        values = np.asarray(X, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"X must hold only numbers ({error}); pass a column of times as time."
        ) from error
    if values.ndim not in (1, 2) or not values.size:
        raise ValueError(
            f"X has shape {values.shape}; pass one recording, with a row for each step."
        )
    values = values.reshape(len(values), -1)
    names = getattr(X, "columns", [X.name] if getattr(X, "name", None) else ())
    index = getattr(X, "index", None)
    times = _as_times(index) if hasattr(index, "dtype") else np.arange(len(values))
    return values, [*map(str, names)] or channel_names((), values.shape[1]), times


def _as_times(times: Any) -> np.ndarray:
    return np.asarray(
        times.to_timestamp() if str(getattr(times, "dtype", "")).startswith("period") else times
    )
