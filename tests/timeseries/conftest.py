import importlib

import numpy as np
import pytest

from sklearn_ssom._kernels import supported_variants


@pytest.fixture
def waves():
    """Make noisy series in three classes, which hold one, two and three periods of a sine."""

    def make(n_series=30, length=40, seed=0):
        rng = np.random.default_rng(seed)
        y = np.arange(n_series) % 3
        angles = np.outer(y + 1, np.linspace(0, 2 * np.pi, length))
        X = np.sin(angles + rng.normal(0, 0.2, (n_series, 1)))
        return X + rng.normal(0, 0.2, X.shape), y

    return make


@pytest.fixture(params=supported_variants())
def each_variant(request, monkeypatch):
    kernels = importlib.import_module(f"sklearn_ssom._kernels.{request.param}")
    for module in ("alignment", "_fuzzy"):
        monkeypatch.setattr(f"sklearn_ssom.timeseries.{module}.simd", kernels)


@pytest.fixture
def plain_warp():
    """The symmetric recursion over a table of costs, cell by cell."""

    def warp(costs, band=None, penalty=0.0):
        n, m = costs.shape
        totals = np.full((n + 1, m + 1), np.inf)
        totals[0, 0] = 0
        for i, j in np.ndindex(n, m):
            if band is not None and min(n, m) > 1:
                reach = max(band, 0.5 / (n - 1), 0.5 / (m - 1))
                if abs(i / (n - 1) - j / (m - 1)) > reach + 1e-12:
                    continue
            sideways = min(totals[i, j + 1], totals[i + 1, j]) + costs[i, j] + penalty
            totals[i + 1, j + 1] = min(totals[i, j] + 2 * costs[i, j], sideways)
        return totals[n, m] / (n + m)

    return warp
