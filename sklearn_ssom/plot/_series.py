"""Static figures that show why a series got its class."""

from typing import Any, Self

import numpy as np

from .._input.series import channel_names, given_channel_names, read_series
from ..timeseries import FuzzyEnvelopeClassifier, SOINNDPClassifier
from ._display import Display, add_legend, check_index, fitted_step, literal
from ._models import last_input
from ._style import category_color

MAX_PANELS = 4
MAX_LINKS = 60


class EnvelopeDisplay(Display):
    """A series over the nearest envelope of each class, with its values outside marked.

    The series is shown as the classifier reads it: gaps filled, and at the envelopes' length.

    Attributes
    ----------
    figure_ : the matplotlib figure
    axes_ : ndarray of Axes, nearest class first
    """

    def __init__(
        self, values: np.ndarray, envelopes: np.ndarray, titles: list[str], quantity: str
    ) -> None:
        self.values = values
        self.envelopes = envelopes
        self.titles = titles
        self.quantity = quantity

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, *, sample: int = 0, channel: int = 0, ax: Any = None
    ) -> Self:
        """Draw one channel of ``X[sample]`` with a fuzzy classifier's four nearest classes."""
        estimator, X = fitted_step(estimator, FuzzyEnvelopeClassifier), last_input(estimator, X)
        series, quantity = _read_one(estimator, X, sample, channel)
        distances = np.asarray(estimator.transform(series))[0]
        order = np.argsort(distances, kind="stable")[:MAX_PANELS]
        envelopes = estimator.envelopes_[estimator.nearest_envelopes(series)[0, order]]
        values = series.resampled(envelopes.shape[2])[0, :, channel]
        titles = [
            f"class {literal(estimator.classes_[k], 20)}: distance {distances[k]:.2f}"
            for k in order
        ]
        return cls(values, envelopes[..., channel], titles, quantity).plot(ax)

    def _size(self) -> tuple[float, float]:
        return 8.0, 0.7 + 1.6 * len(self.titles)

    def _draw(self, ax: Any) -> None:
        panels, steps = self._panels(ax, len(self.titles), 1), np.arange(len(self.values))
        color = category_color(1)
        for panel in panels[1:]:
            panel.sharey(panels[0])
        for panel, title, envelope in zip(panels, self.titles, self.envelopes, strict=True):
            lower, _, centre, _, upper = envelope
            outside = (self.values < lower) | (self.values > upper)
            handles = [
                panel.fill_between(steps, lower, upper, color=color, alpha=0.2, linewidth=0),
                *panel.plot(steps, centre, color=color, linewidth=1),
                *panel.plot(steps, self.values, color="black", linewidth=1.2),
                *panel.plot(steps[outside], self.values[outside], ".", color=category_color(3)),
            ]
            panel.set_title(title, loc="left", fontsize="medium")
            panel.set(ylabel=self.quantity, xmargin=0)
            panel.tick_params(labelbottom=panel is panels[-1])
        panels[-1].set_xlabel("timestep")
        add_legend(panels[0], handles, ["envelope", "its centre", "series", "outside"])


class AlignmentDisplay(Display):
    """A series above the template that it matches, with lines between aligned steps.

    Attributes
    ----------
    figure_ : the matplotlib figure
    axes_ : ndarray of three Axes: the series, the links and the template
    links_ : list of Line2D
    """

    def __init__(
        self,
        values: np.ndarray,
        mean: np.ndarray,
        spread: np.ndarray,
        path: np.ndarray,
        title: str,
        quantity: str,
        stride: int = 1,
    ) -> None:
        self.values = values
        self.mean = mean
        self.spread = spread
        self.path = path
        self.title = title
        self.quantity = quantity
        self.stride = stride

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        *,
        sample: int = 0,
        channel: int = 0,
        label: Any = None,
        ax: Any = None,
    ) -> Self:
        """Align ``X[sample]`` to a SOINN-DP class: ``label``, or else the predicted one."""
        estimator, X = fitted_step(estimator, SOINNDPClassifier), last_input(estimator, X)
        series, quantity = _read_one(estimator, X, sample, channel)
        if label is not None and label not in estimator.classes_.tolist():
            raise ValueError(f"label must be one of classes_; got {label!r}.")
        (alignment,) = estimator.align(series, None if label is None else [label])
        template = estimator.templates_[alignment.template]
        title = f"Alignment to class {literal(estimator.classes_[template.class_index], 20)}"
        curves = series.frames[:, channel], template.mean[:, channel], template.spread[:, channel]
        return cls(*curves, alignment.path, title, quantity, estimator.stride_).plot(ax)

    def _size(self) -> tuple[float, float]:
        return 8.0, 5.0

    def _draw(self, ax: Any) -> None:
        top, middle, bottom = self._panels(ax, 3, 1, height_ratios=[3, 1, 3], hspace=0)
        color, states = category_color(1), np.arange(len(self.mean))
        bottom.sharey(top)
        top.plot(self.values, color="black", label="series")
        links = self.path[:: -(-len(self.path) // MAX_LINKS)] * [1, self.stride]
        self.links_ = middle.plot(links.T, [1, 0], color="0.5", linewidth=0.6)
        bottom.plot(states, self.mean, color=color, label="template")
        band = self.mean - self.spread, self.mean + self.spread
        bottom.fill_between(states, *band, color=color, alpha=0.2, linewidth=0, label="± 1 s.d.")
        top.set(title=self.title, ylabel=self.quantity, xlabel="timestep")
        top.xaxis.set(ticks_position="top", label_position="top")
        bottom.set(ylabel=self.quantity, xlabel="state")
        middle.set(ymargin=0)
        middle.set_axis_off()
        width = max(len(self.values), len(states) * self.stride)
        for panel, unit in ((top, 1), (middle, 1), (bottom, self.stride)):
            panel.set_xlim(-0.5 / unit, (width - 0.5) / unit)
        top.legend(frameon=False)
        bottom.legend(frameon=False)


def _read_one(model: Any, X: Any, sample: int, channel: int) -> tuple[Any, str]:
    """One series, and the name of its channel."""
    series = read_series(model, X, model.channel_axis, model.n_channels_)
    check_index("sample", sample, len(series))
    check_index("channel", channel, model.n_channels_)
    names = channel_names(given_channel_names(model), model.n_channels_)
    return series[sample : sample + 1], literal(names[channel], 20)
