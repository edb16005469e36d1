"""Static figures of a map."""

from typing import Any, Self

import numpy as np

from .._parameters import BOOLEAN, one_of
from ..grid import PlanarGrid
from ._canvas import PROJECTIONS, Canvas, PlaneCanvas
from ._display import (
    Display,
    add_legend,
    category_style,
    check_index,
    grid_shape,
    literal,
    swatches,
)
from ._layers import NO_LABEL, Layer
from ._relief import unit
from ._scene import PlacedSamples, Scene
from ._style import (
    CATEGORY_COLORS,
    MAX_LEGEND_ENTRIES,
    MAX_PRINTED_NAMES,
    NO_LABEL_COLOR,
    RELIEF_COLORS,
    category_color,
    load,
)

MARKERS = "oDsP"
PALENESS = 0.6
MAX_PLANES = 36


class MapDisplay(Display):
    """A map, coloured by its U-matrix, hits, clusters or a feature, with samples on it.

    Attributes
    ----------
    figure_, ax_ : the matplotlib figure and axes
    surface_ : the artist that colours the map
    borders_, path_ : Line2D or None
    markers_ : list of PathCollection
    names_ : list of Annotation
    """

    _layout = "compressed"  # keeps the legend beside axes of a fixed shape
    markers_: list[Any]
    names_: list[Any]

    def __init__(
        self,
        canvas: Canvas,
        layer: Layer,
        groups: Layer | None,
        samples: PlacedSamples | None,
        path: bool,
    ) -> None:
        self.canvas = canvas
        self.layer = layer
        self.groups = groups
        self.samples = samples
        self.path = path

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any = None,
        labels: Any = None,
        *,
        color: str = "u_matrix",
        kind: str | None = None,
        feature: Any = None,
        names: Any = None,
        path: bool = False,
        borders: bool = True,
        projection: str = "equal-area",
        center: Any = None,
        ax: Any = None,
    ) -> Self:
        """Draw a fitted map, or an estimator or Pipeline that ends in one.

        Parameters
        ----------
        estimator, X, labels, names, path, kind
            As in :func:`plot_globe`. Up to 60 names are printed; one that finds no room is hidden.
        color : {"u_matrix", "hits", "groups", "prediction"}, default="u_matrix"
            "groups" are the model's clusters, classes or causal masks; "prediction" is a
            regressor's.
        feature : str or int, default=None
            Colour by this feature or n-gram instead.
        borders : bool, default=True
            Outline the model's groups, if it has any.
        projection : {"equal-area", "orthographic"}, default="equal-area"
            The whole sphere, or one side of it. A planar map needs none.
        center : int or array of shape (3,), default=None
            The node or direction that faces the reader. By default the sphere is turned so that
            few training samples lie near the seam or out of sight.
        ax : matplotlib Axes, default=None
        """
        BOOLEAN.check("path", path)
        scene = Scene(estimator)
        if feature is None:
            layer = scene.layer(color, kind)
        else:
            (layer,) = scene.feature_layers([feature]).values()
        samples = scene.samples(X, labels, names)
        canvas = canvas_of(scene, projection, center)
        return cls(canvas, layer, scene.groups if borders else None, samples, path).plot(ax)

    def _size(self) -> tuple[float, float]:
        width, height = self.canvas.size
        layers = [self.layer, *([] if self.samples is None else [self.samples.labels])]
        entries = [name for layer in layers if layer for name in layer.categories or []]
        n_columns = 1 + len(entries) // 17 if len(entries) <= MAX_LEGEND_ENTRIES else 0
        longest = max((len(literal(name)) for name in entries), default=0)
        return width + max(0, n_columns * (0.7 + 0.08 * longest) - 1.5), height + 0.5

    def _draw(self, ax: Any) -> None:
        samples = self.samples
        has_own_labels = samples is not None and samples.labels is not samples.groups
        # Areas and unrelated labels must not seem to match by colour.
        shift = len(CATEGORY_COLORS) // 2 * has_own_labels
        self.surface_, self.borders_ = _draw_surface(
            ax, self.canvas, self.layer, self.groups, shift
        )
        self.path_, self.markers_, self.names_ = None, [], []
        handles, entries = [], []
        if (categories := self.layer.categories) is not None:
            shown = np.unique(self.layer.values).tolist()
            handles, entries = (
                swatches([code + shift for code in shown], PALENESS),
                [categories[code] for code in shown],
            )
        ax.autoscale_view()
        ax.set_autoscale_on(False)
        if samples is not None:
            markers, names = self._draw_samples(ax, samples)
            if has_own_labels or not handles:
                handles, entries = handles + markers, entries + names
        if len(handles) > MAX_LEGEND_ENTRIES:
            ax.set_title(f"{len(handles):,} colours: too many to list", loc="right", size="small")
        elif handles:
            # A colour bar for the samples stands where the legend would.
            corner = {"loc": "lower right", "bbox_to_anchor": None}
            has_bar = any(marks.colorbar for marks in self.markers_)
            legend = add_legend(ax, handles, entries, **corner if has_bar else {})
            for handle in legend.legend_handles:
                if hasattr(handle, "set_sizes"):
                    handle.set_sizes([30])

    def _draw_samples(self, ax: Any, samples: PlacedSamples) -> tuple[list[Any], list[str]]:
        """Draw the path, markers and names, and return the legend's entries."""
        points, labels = self.canvas.project(samples.positions), samples.labels
        if self.path:
            line = self.canvas.path(samples.positions)
            (self.path_,) = ax.plot(*line.T, color="0.2", linewidth=0.7, alpha=0.7, zorder=2)
        if samples.names is not None and len(points) <= MAX_PRINTED_NAMES:
            from ._labels import Labels

            rows = np.flatnonzero(np.isfinite(points[:, 0]))
            names = [literal(samples.names[row]) for row in rows]
            self.names_ = Labels(ax, points[rows], names).texts

        is_crowd = len(points) > 2000
        style = {
            "s": np.interp(np.log10(len(points)), [1, 3, 5], [40, 12, 0.5]),
            "edgecolors": "white" if self.layer.categories is None else "0.2",
            "linewidths": 0 if is_crowd else 0.3,
            "rasterized": is_crowd,
            "zorder": 3,
        }
        if labels is None:
            self.markers_ = [ax.scatter(*points.T, color=category_color(0), **style)]
        elif labels.categories is None:
            self.markers_ = [ax.scatter(*points.T, c=labels.values, cmap="plasma", **style)]
            ax.figure.colorbar(self.markers_[0], ax=ax, shrink=0.7, label=literal(labels.title))
            if (blank := np.isnan(labels.values)).any():
                self.markers_.append(ax.scatter(*points[blank].T, color=NO_LABEL_COLOR, **style))
                return self.markers_[1:], [NO_LABEL]
        elif len(labels.categories) > MAX_LEGEND_ENTRIES:
            style |= category_style(len(labels.categories))
            self.markers_ = [ax.scatter(*points.T, c=labels.values, **style)]
            return self.markers_ * len(labels.categories), labels.categories
        else:
            codes = np.unique(labels.values).tolist()
            self.markers_ = [
                ax.scatter(
                    *points[labels.values == code].T,
                    color=category_color(code),
                    marker=MARKERS[code // len(CATEGORY_COLORS)],
                    **style,
                )
                for code in codes
            ]
            return self.markers_, [labels.categories[code] for code in codes]
        return [], []


class ComponentPlanesDisplay(Display):
    """The same map several times, each coloured by one feature or n-gram.

    Attributes
    ----------
    figure_ : the matplotlib figure
    axes_ : ndarray of Axes, one for each feature
    surfaces_ : list of the artists that colour them
    """

    def __init__(
        self, canvas: Canvas, layers: list[Layer], groups: Layer | None, note: str = ""
    ) -> None:
        self.canvas = canvas
        self.layers = layers
        self.groups = groups
        self.note = note

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        features: Any = None,
        *,
        borders: bool = True,
        projection: str = "equal-area",
        center: Any = None,
        ax: Any = None,
    ) -> Self:
        """Draw up to 36 ``features``, by name or position; by default the six that vary most.

        Values are in the units that a Pipeline takes in. The other parameters are those
        of :meth:`MapDisplay.from_estimator`.
        """
        scene = Scene(estimator)
        layers = list(scene.feature_layers(features).values())
        if not 0 < len(layers) <= MAX_PLANES:
            raise ValueError(f"features must hold 1 to {MAX_PLANES} items; got {len(layers)}.")
        groups, note = scene.groups if borders else None, scene.features_left_out(len(layers))
        return cls(canvas_of(scene, projection, center), layers, groups, note).plot(ax)

    def _size(self) -> tuple[float, float]:
        (n_rows, n_columns), (width, height) = grid_shape(len(self.layers)), self.canvas.size
        return 3.4 * n_columns, (3.4 * height / width + 0.8) * n_rows

    def _draw(self, ax: Any) -> None:
        self.surfaces_ = []
        for panel, layer in zip(
            self._wrapped_panels(ax, len(self.layers)), self.layers, strict=True
        ):
            self.surfaces_.append(_draw_surface(panel, self.canvas, layer, self.groups)[0])
            panel.set(xlabel="", ylabel="", xticks=[], yticks=[], frame_on=False)
        self.ax_.set_title(self.note, loc="left", size="small")


def canvas_of(scene: Scene, projection: str = "equal-area", center: Any = None) -> Canvas:
    one_of(*PROJECTIONS).check("projection", projection)
    if isinstance(scene.grid, PlanarGrid):
        return PlaneCanvas(scene.grid)
    if center is not None and np.ndim(center) == 0:
        check_index("center", center, scene.grid.n_nodes)
        center = scene.grid.coordinates[center]
    if center is not None:
        center = np.asarray(center, dtype=float).ravel()
        if center.shape != (3,) or not 0 < np.linalg.norm(center) < np.inf:
            raise ValueError(f"center must be a node or a direction (x, y, z); got {center}.")
        center = unit(center)
    return PROJECTIONS[projection](scene.grid, scene.som.hits_, center)


def _draw_surface(
    ax: Any, canvas: Canvas, layer: Layer, groups: Layer | None, shift: int = 0
) -> tuple[Any, Any]:
    if layer.categories is None:
        scale = load("matplotlib.colors").LinearSegmentedColormap.from_list("relief", RELIEF_COLORS)
        flat = {} if np.ptp(layer.values) else {"clim": layer.values[0] + np.array([0, 1])}
        surface = canvas.fill(ax, layer, cmap=scale, **flat)
        # Without constrained layout, the caption needs room.
        engine = type(ax.figure.figure.get_layout_engine()).__name__
        pad = 0.02 if engine == "ConstrainedLayoutEngine" else 0.14
        place = {"location": "bottom", "shrink": 0.6, "aspect": 35, "pad": pad, "fraction": 0.06}
        ax.figure.colorbar(surface, ax=ax, label=literal(layer.title, 60), **place)
    else:
        surface = canvas.fill(ax, layer, **category_style(len(layer.categories), PALENESS, shift))
    if groups is None:
        return surface, None
    line = canvas.borders(groups.values)
    return surface, ax.plot(*line.T, color="0.15", linewidth=0.9, solid_capstyle="round")[0]
