from typing import Any

import numpy as np

NARROW_LANES: int
WIDE_LANES: int

def aligned(*shape: int) -> np.ndarray: ...

class Trellis:
    def __init__(
        self, graph: Any, codes: np.ndarray, rows: np.ndarray, scales: np.ndarray
    ) -> None: ...
    def forward(self, first: int, stop: int, best: bool) -> None: ...
    def backward(
        self,
        first: int,
        stop: int,
        flows: np.ndarray,
        emission_counts: np.ndarray,
        owners: np.ndarray,
        occupancy: np.ndarray | None,
    ) -> None: ...
    def trace(
        self,
        first: int,
        stop: int,
        depths: np.ndarray,
        draws: np.ndarray | None,
        nodes: np.ndarray,
        tops: np.ndarray,
    ) -> None: ...
