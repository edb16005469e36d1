"""How sure the number of clusters is."""

from typing import Any

import numpy as np

from .._models import stability
from .._style import category_color
from .pictures import figure

N_OTHER_COUNTS = 6
# Hennig's (2007) guide to mean Jaccard overlaps.
STABLE, DOUBTFUL = 0.75, 0.6


def default_counts(model: Any) -> list[int]:
    if getattr(model, "clusterer", None) is not None:  # it may take no count
        return []
    counts = 1 + np.arange(len(model.criterion_))
    nearest = counts[np.argsort(abs(counts - model.n_clusters_), kind="stable")]
    return [*nearest[: N_OTHER_COUNTS + 1], counts[model.criterion_.argmin()]]


def count_verdict(model: Any) -> str:
    """A few sentences. The criterion has no units, so gaps are shares of its range."""
    criterion, count, overlaps = model.criterion_, model.n_clusters_, stability(model)
    order = np.argsort(criterion, kind="stable")
    best, sentences = order[0] + 1, []
    if overlaps is not None and count > 1:
        n_weak = int((overlaps < STABLE).sum())
        if n_weak:
            verdict = "doubtful" if overlaps.min() < DOUBTFUL else "fairly sure"
            fact = (
                f"{n_weak} of the {count} clusters often {'changes' if n_weak == 1 else 'change'}"
            )
        else:
            verdict, fact = "sure", f"all {count} clusters come back"
        sentences.append(f"These groups are {verdict}: {fact} when the samples are redrawn.")
    sentences.append(
        f"The criterion is lowest at {best}{', the count in use' * int(best == count)}."
    )
    rival = order[1] + 1 if best == count and len(order) > 1 else count
    if np.ptp(criterion) > 0 and rival <= len(criterion):
        gap = (criterion[rival - 1] - criterion.min()) / np.ptp(criterion)
        behind = "under 0.1%" if gap < 0.001 else f"{gap:.1%}"
        which = "Next best" if best == count else "The count in use"
        sentences.append(f"{which} is {rival}, behind by {behind} of the curve's range.")
    if 1 < best == len(criterion):
        sentences.append("No higher count was tried, so there may be more clusters.")
    return " ".join(sentences)


def count_figure(model: Any) -> dict[str, Any]:
    criterion = model.criterion_[: max(12, 2 * model.n_clusters_, model.criterion_.argmin() + 4)]
    line = {"x0": 1, "dx": 1, "y": criterion.astype(float), "mode": "lines+markers"}
    line["marker"] = {"color": category_color(1), "size": 5}
    return figure([line], "number of clusters", "criterion", 150, xaxis={"tickformat": "d"})
