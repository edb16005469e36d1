"""The causal map's time beside a Gaussian mixture chosen by BIC, and as the input grows."""

from collections.abc import Iterator

from sklearn_ssom import CausalSOM
from sklearn_ssom.datasets import make_causal_mixture

from ._causal_peers import mixture_by_bic
from ._harness import seconds, table

MODELS = [1, 3, "sum", "two_hidden", "three_hidden", "three_switched"]
SIZES = [(1000, 20), (10_000, 20), (100_000, 20), (1000, 100), (10_000, 100)]


def peer_row(model: int | str) -> list[object]:
    X = make_causal_mixture(model=model, n_features=20, random_state=0)[0]
    ours = seconds(lambda: CausalSOM(random_state=0).fit(X))
    online = seconds(lambda: CausalSOM(algorithm="online", random_state=0).fit(X))
    peer = seconds(lambda: mixture_by_bic(X))
    return [model, ours, online, peer, peer / ours]


def growth_row(n_samples: int, n_features: int) -> list[object]:
    X = make_causal_mixture(n_samples, model="three_hidden", n_features=n_features, random_state=0)[
        0
    ]
    som = CausalSOM(random_state=0)
    times = [seconds(lambda job=job: job(X)) for job in (som.fit, som.predict, som.transform)]
    return [f"{n_samples:,}", n_features, *times]


def run() -> Iterator[str]:
    yield table(
        "Seconds to fit 1,000 rows of 20 features",
        ["model", "CausalSOM", "published rule", "mixture by BIC", "mixture / CausalSOM"],
        map(peer_row, MODELS),
    )
    yield table(
        "Seconds for CausalSOM on three hidden regimes",
        ["rows", "features", "fit", "predict", "transform"],
        (growth_row(*size) for size in SIZES),
    )
