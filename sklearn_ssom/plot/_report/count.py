"""How sure the number of clusters is, and how far their models can be trusted."""

from typing import Any

import numpy as np

from ...cluster._vectors import SOMClusterer
from ...cluster.summary import stability_word
from .._models import LIKELIHOOD_CRITERION, resolution_shares, stability
from .._style import category_color
from .pictures import figure

N_OTHER_COUNTS, N_NAMED_RIVALS = 6, 3
# A count by links is a close call if another wins at least this much of what it wins.
CLOSE = 0.5
GOOD_FIT, POOR_FIT = 0.8, 0.5


def default_counts(model: Any) -> list[int]:
    """The counts that are the best at some resolution, or the one best count; then the nearest."""
    if isinstance(model, SOMClusterer) and model.clusterer is not None:  # it may take no count
        return []
    counts, shares = 1 + np.arange(len(model.criterion_)), resolution_shares(model)
    if shares is None:
        shares = 1.0 * (counts == counts[model.criterion_.argmin()])
    ranked = counts[np.lexsort([abs(counts - model.n_clusters_), -shares])]
    return ranked[ranked != model.n_clusters_][:N_OTHER_COUNTS].tolist()


def count_verdict(model: Any) -> str:
    """A few sentences: on the count, and then on the groups at that count."""
    criterion, count, shares = model.criterion_, model.n_clusters_, resolution_shares(model)
    best = int(criterion.argmin()) + 1
    may_join = isinstance(model, SOMClusterer) and model.clusterer is None
    if may_join and model.n_clusters == "auto" and count < best:
        sentences = [f"{best} clusters fit best; those with no dip between them were joined."]
    else:
        sentences = _by_gaps(model) if shares is None else _by_shares(shares, count)
    if 1 < best == len(criterion):
        sentences.append("No higher count was tried, so there may be more clusters.")
    if (overlaps := stability(model)) is not None and count > 1:
        n_weak = sum(stability_word(overlap) != "stable" for overlap in overlaps)
        changes = f"{n_weak} of the {count} clusters often change{'s' * (n_weak == 1)}"
        fact = changes if n_weak else f"all {count} clusters come back"
        sentences.append(f"When the samples are redrawn, {fact}.")
    return " ".join(sentences)


def _by_shares(shares: np.ndarray, count: int) -> list[str]:
    ranked = 1 + np.argsort(-shares, kind="stable")
    rivals = [k for k in ranked if k != count and shares[k - 1] > 0][:N_NAMED_RIVALS]
    own, rival = shares[count - 1], max((shares[k - 1] for k in rivals), default=0)
    verdict = "not the best" if rival > own else "a close call" if rival >= CLOSE * own else "clear"
    others = "".join(f", {k} at {_percent(shares[k - 1])}" for k in rivals)
    return [
        f"The count in use, {count}, is {verdict}.",
        "Links between similar samples made the groups, and were read at many resolutions, from "
        f"coarse to fine: {count} is the best count at {_percent(own)} of them{others}.",
    ]


def _percent(share: float) -> str:
    return "under 1%" if 0 < share < 0.005 else "over 99%" if 0.995 < share < 1 else f"{share:.0%}"


def _by_gaps(model: Any) -> list[str]:
    """The criterion has no fixed scale, so gaps are shares of its range."""
    criterion, count = model.criterion_, model.n_clusters_
    order = np.argsort(criterion, kind="stable")
    best = order[0] + 1
    in_use = ", the count in use" * int(best == count)
    sentences = [f"The {LIKELIHOOD_CRITERION} is lowest at {best}{in_use}."]
    rival = order[1] + 1 if best == count and len(order) > 1 else count
    if np.ptp(criterion) > 0 and rival <= len(criterion):
        gap = (criterion[rival - 1] - criterion.min()) / np.ptp(criterion)
        behind = "under 0.1%" if gap < 0.001 else f"{gap:.1%}"
        which = "Next best" if best == count else "The count in use"
        sentences.append(f"{which} is {rival}, behind by {behind} of the curve's range.")
    return sentences


def fit_verdict(model: Any) -> str:
    """What ``realism_`` means for the models on the cards; nothing if it was not measured."""
    realism = np.nan if isinstance(model, SOMClusterer) else model.realism_
    if np.isnan(realism):
        return ""
    quality = "well" if realism >= GOOD_FIT else "roughly" if realism >= POOR_FIT else "poorly"
    role = (
        "Each sample is in the cluster whose model makes it likeliest."
        if resolution_shares(model) is None
        else "They were fitted afterwards, so the groups do not rest on them."
    )
    return (
        f"The clusters' hidden Markov models fit {quality}: their realism is {realism:.2f}, where "
        f"1 means that what they generate passes for real, and 0 that it never does. {role}"
    )


def count_figure(model: Any) -> dict[str, Any]:
    criterion, shares = model.criterion_, resolution_shares(model)
    last = max(12, 2 * model.n_clusters_, 4 + criterion.argmin())
    trace = {"x0": 1, "dx": 1, "marker": {"color": category_color(1)}}
    if shares is None:
        trace |= {"y": criterion[:last].astype(float), "mode": "lines+markers"}
        title, y_axis = "lower is better", {}
    else:
        trace |= {"y": shares[: max(last, 2 + np.flatnonzero(shares)[-1])], "type": "bar"}
        title, y_axis = "resolutions won", {"range": [0, 1], "tickformat": ".0%"}
    return figure(
        [trace],
        "number of clusters",
        title,
        150,
        xaxis={"tickformat": "d", "nticks": 13},
        yaxis=y_axis,
    )
