"""The areas of a map's groups, with smooth borders, and where to print their names."""

from typing import NamedTuple

import numpy as np

from ._layers import Layer
from ._relief import Mesh
from ._style import category_color

# Areas take these where the samples on them have colours of another meaning.
NEUTRAL_COLORS = ("#F6F3EC", "#C9CDD3", "#E2DBCE", "#AEB2B8", "#E4E7EB", "#C4BCAF")


class Territories(NamedTuple):
    """The mesh, with each triangle that a border crosses cut along it."""

    vertices: np.ndarray
    triangles: np.ndarray
    codes: np.ndarray  # of each triangle
    borders: np.ndarray  # (n_segments, 2, 3)


def cut_territories(mesh: Mesh, groups: Layer) -> Territories:
    """Each point belongs to the group whose nodes weigh most there."""
    codes, shares = mesh.group_shares(groups)
    owners = shares.argmax(axis=1)
    is_mixed = np.ptp(owners[mesh.triangles], axis=1) > 0
    whole, corners = mesh.triangles[~is_mixed], mesh.triangles[is_mixed]

    # Each side runs from a corner to the next, and is cut where their groups weigh the same.
    ends = np.roll(corners, -1, axis=1)
    is_crossed = owners[corners] != owners[ends]
    lead = shares[corners, owners[corners]] - shares[corners, owners[ends]]
    lag = shares[ends, owners[ends]] - shares[ends, owners[corners]]
    along = ((lead + 1e-9) / (lead + lag + 2e-9))[..., None]
    cuts = (1 - along) * mesh.vertices[corners] + along * mesh.vertices[ends]
    hubs = (cuts * is_crossed[..., None]).sum(axis=1) / is_crossed.sum(axis=1)[:, None]

    cut_ids = len(mesh.vertices) + np.arange(corners.size).reshape(-1, 3)
    hub_ids = np.repeat(len(mesh.vertices) + corners.size + np.arange(len(hubs)), 3)
    pieces = [
        np.column_stack([corners.ravel(), cut_ids.ravel(), hub_ids]),
        np.column_stack([ends.ravel(), hub_ids, cut_ids.ravel()]),
    ]
    triangles = np.vstack([whole, *pieces]).astype(np.int32)
    borders = np.stack([cuts, np.broadcast_to(hubs[:, None], cuts.shape)], axis=2)[is_crossed]
    vertices = np.vstack([mesh.vertices, cuts.reshape(-1, 3), hubs])
    return Territories(vertices, triangles, codes[owners[triangles[:, 0]]], borders)


def broken_line(segments: np.ndarray) -> np.ndarray:
    """Segments as one array of points, with a row of NaN after each."""
    padded = np.pad(segments, [(0, 0), (0, 1), (0, 0)], constant_values=np.nan)
    return padded.reshape(-1, segments.shape[2])


def central_rows(positions: np.ndarray, codes: np.ndarray) -> dict[int, int]:
    """For each code, its row that lies nearest to the mean of its rows."""
    central = {}
    for code in np.unique(codes).tolist():
        rows = np.flatnonzero(codes == code)
        offsets = positions[rows] - positions[rows].mean(axis=0)
        central[code] = int(rows[np.square(offsets).sum(axis=1).argmin()])
    return central


def territory_colors(n_groups: int, is_neutral: bool) -> list[str]:
    if is_neutral:
        return [NEUTRAL_COLORS[code % len(NEUTRAL_COLORS)] for code in range(n_groups)]
    return [category_color(code, 0.65) for code in range(n_groups)]
