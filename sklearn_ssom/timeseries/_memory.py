"""The bounded sample of past series that an incremental fit learns from again."""

import numpy as np

from .._input.series import PackedSeries

# The frames, lengths and labels of some series, and the place of each in the stream.
Memory = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
GOLDEN_RATIO = (1 + 5**0.5) / 2


def joined(old: Memory, new: Memory) -> Memory:
    frames, lengths, labels, places = (np.concatenate(pair) for pair in zip(old, new, strict=True))
    return frames, lengths, labels, places


def thinned(memory: Memory, per_class: int) -> Memory:
    """At most so many series of each class, spread evenly over the stream however it was cut."""
    frames, lengths, labels, places = memory
    classes = np.unique(labels, return_inverse=True)[1]
    order = np.lexsort((places * GOLDEN_RATIO % 1, classes))
    ranks = np.arange(len(order)) - np.searchsorted(classes[order], classes[order])
    kept = np.sort(order[ranks < per_class])
    return PackedSeries(frames, lengths)[kept].frames, lengths[kept], labels[kept], places[kept]
