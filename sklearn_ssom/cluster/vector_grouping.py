"""Whether Gaussians or links judge the clusters of a table, and the clusters that each gives."""

import functools
import math
from collections.abc import Iterable, Iterator

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from .grouping import MAX_CLUSTERS
from .linkage import cut_tree, merge_tree
from .rows import centres_of
from .vector_gaussians import NodeCloud
from .vector_links import NodeLinks, PlacedRows

# Gaussians that overlap more than this tile a shape, and are not groups.
MAX_OVERLAP = 0.1
# How far from a half the share of like neighbours may be, beyond its sampling error.
TELLING_MARGIN, TELLING_ROWS = 0.03, 1000
# With no more distinct rows than this, links tell nothing.
FEW_ROWS = 30
ROWS_PER_CLUSTER = 4
FIRST_COUNTS, PROBES = 30, (45, 67, 100, 150, 225, 337, 505, 757, 1135)
N_REDRAWS = 5
# EM from compact clusters must cut less than this share of what EM from linked ones cuts.
FEWER_LINKS = 0.8
# Linked groups that cut less than this share of what others cut have shapes that EM spoils.
FAR_FEWER_LINKS = 0.1
# A far group has this many rows, and its regions lie this many times their radii from all others.
FAR_ROWS, FAR_RADII = 10, 3
N_REGIONS, ROWS_PER_REGION = 100, 20


def far_groups(cloud: NodeCloud, merges: np.ndarray) -> np.ndarray:
    """A label for each node, which only wide empty space changes."""
    count = min(N_REGIONS, len(cloud.counts), 1 + int(cloud.n_samples) // ROWS_PER_REGION)
    regions = cut_tree(merges, count)
    centres, sizes = centres_of(cloud.points, cloud.counts, regions)
    squares = np.square(cloud.points - centres[regions]).sum(axis=1)
    squares += cloud.variances * cloud.shape.trace() + cloud.rounding.trace()
    radii = np.sqrt(np.bincount(regions, cloud.counts * squares) / sizes)
    distances = cdist(centres, centres)
    groups = connected_components(distances <= FAR_RADII * np.add.outer(radii, radii))[1]
    distances[:, np.bincount(groups, sizes)[groups] < FAR_ROWS] = np.inf
    return groups[distances.argmin(axis=1)][regions]


def far_groups_last(points: np.ndarray, counts: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Ward's tree, but for far groups: it would join a small one long before halving a large."""
    distances = cdist(points, points)
    distances[groups[:, None] != groups] *= 1e4
    return merge_tree(distances, counts, "ward")


def bic_path(cloud: NodeCloud, merges: np.ndarray, limit: int) -> tuple[np.ndarray, int]:
    """The BIC of 1, 2, ... clusters, and the best count found, which may lie beyond the limit.

    After the first counts, a few are probed, and the path goes on if distinct Gaussians do better.
    """
    most = min(len(cloud.counts), 1 + round(cloud.n_samples) // ROWS_PER_CLUSTER)
    bic = functools.cache(lambda count: cloud.bic(cut_tree(merges, count)))
    end = min(FIRST_COUNTS, most)
    probes = [count for count in PROBES if count <= min(most, 1.5 * max(limit, MAX_CLUSTERS))]
    best = min([*range(1, end + 1), *probes], key=bic)
    if best >= end and cloud.overlap(cut_tree(merges, best)) <= MAX_OVERLAP:
        end = min(best * 3 // 2, most)
    counts = range(1, min(end, limit) + 1)
    return np.array([*map(bic, counts)]), min([*counts, best], key=bic)


def gaussians_explain(cloud: NodeCloud, labels: np.ndarray, rows: PlacedRows) -> bool:
    """Whether the clusters' Gaussians are distinct, and what they draw mixes with the rows.

    Draws from too few Gaussians keep to themselves; those from too many hug single rows.
    """
    points, nodes = rows.points[:TELLING_ROWS], rows.nodes[:TELLING_ROWS]
    if len(points) <= FEW_ROWS:
        return True
    margin = TELLING_MARGIN + 0.5 / math.sqrt(len(points))
    return (
        cloud.overlap(labels) <= MAX_OVERLAP
        and abs(cloud.telling_share(labels, points, nodes) - 0.5) <= margin
    )


def mixture_clusters(
    cloud: NodeCloud,
    merges: np.ndarray,
    links: NodeLinks | None,
    count: int,
    by_links: bool,
    seed: int,
) -> tuple[np.ndarray, Iterable[np.ndarray]]:
    """Run EM from compact clusters and from linked ones, and keep what the judge prefers.

    As many far groups as clusters need neither, nor do groups that hardly any link joins. Also
    return the clusters of each redraw, from the same kind of start.
    """
    start, groups = cut_tree(merges, count), far_groups(cloud, merges)
    is_plain = len(np.unique(groups)) == count
    compact = start if is_plain else cloud.best_mixture(start, *cloud.kmeans_starts(count, seed))
    if links is None:
        return compact, ()
    halves = map(cloud.reweighted, redrawn_counts(cloud.counts))
    if not is_plain and count <= len(links.grouping.levels):
        shapes = links.labels(count)
        linked = cloud.best_mixture(shapes)
        # Ward's clusters vie too: EM may cut many links for good reason, along narrow columns.
        least = min(map(links.share_cut, (start, compact, linked)))
        if links.share_cut(shapes) < FAR_FEWER_LINKS * least:
            return shapes, links.redraws(count)
        if (
            links.share_cut(compact) > FEWER_LINKS * links.share_cut(linked)
            if by_links
            else cloud.fit_of(linked) > cloud.fit_of(compact)
        ):
            return linked, map(NodeCloud.best_mixture, halves, links.redraws(count))
    regions = cut_tree(merges, min(max(N_REGIONS, 2 * count), len(compact)))
    groups = groups[np.unique(regions, return_index=True)[1]]

    def redrawn(half: NodeCloud) -> np.ndarray:
        tree = far_groups_last(*centres_of(half.points, half.counts, regions), groups)
        labels = cut_tree(tree, count)[regions]
        return labels if is_plain else half.best_mixture(labels)

    return compact, map(redrawn, halves)


def redrawn_counts(counts: np.ndarray) -> Iterator[np.ndarray]:
    """The nodes' counts under a Bayesian bootstrap of their samples."""
    rng = np.random.default_rng(0)
    return (rng.gamma(counts) + 1e-3 * counts for _ in range(N_REDRAWS))
