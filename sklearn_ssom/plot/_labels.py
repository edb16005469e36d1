"""Names that keep clear of each other. Importing this module imports matplotlib."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.patheffects import withStroke
from matplotlib.text import Text

# Places to try around a point, nearest first: a direction, and a gap in points.
ANGLES = np.deg2rad([0, 180, 90, 270, 45, 135, 315, 225, 20, 160, 340, 200, 70, 110, 290, 250])
DIRECTIONS = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])
GAPS = np.array([4, 9, 15, 22, 30, 40, 52, 66, 82])


class Labels(Artist):
    """Names points on ``ax``, and arranges the names before each draw, at that draw's size."""

    def __init__(self, ax: Any, points: np.ndarray, names: list[str]) -> None:
        super().__init__()
        self.points = points
        self.texts = [
            ax.annotate(
                name,
                point,
                (0, 0),
                textcoords="offset points",
                ha="center",
                va="center",
                fontsize="small",
                zorder=6,
                in_layout=False,
                path_effects=[withStroke(linewidth=2, foreground=ax.get_facecolor())],
                arrowprops={"arrowstyle": "-", "linewidth": 0.5, "color": "0.35", "shrinkA": 0},
            )
            for point, name in zip(points, names, strict=True)
        ]
        self.set(zorder=5, in_layout=False)
        ax.add_artist(self)

    def draw(self, renderer: Any) -> None:
        ax: Any = self.axes
        scale = renderer.points_to_pixels(1)
        anchors = ax.transData.transform(self.points)
        # The boxes to avoid, as centres and half sizes: the points, then each name once placed.
        centres, halves = anchors, np.full_like(anchors, 2 * scale)
        for text, anchor in zip(self.texts, anchors, strict=True):
            text.set_visible(True)
            half = (np.array(Text.get_window_extent(text, renderer).size) + scale) / 2
            to_rim = 1 / (abs(DIRECTIONS) / half).max(axis=1)
            offsets = ((to_rim + scale * GAPS[:, None])[..., None] * DIRECTIONS).reshape(-1, 2)
            places = anchor + offsets
            is_free = (abs(places[:, None] - centres) >= half + halves).any(axis=2).all(axis=1)
            is_free &= ((places - half >= ax.bbox.min) & (places + half <= ax.bbox.max)).all(axis=1)
            best = is_free.argmax()
            text.set_visible(bool(is_free[best]))
            text.xyann = offsets[best] / scale
            text.arrow_patch.set_visible(bool(best >= len(DIRECTIONS)))
            if is_free[best]:
                centres, halves = np.vstack([centres, places[best]]), np.vstack([halves, half])
