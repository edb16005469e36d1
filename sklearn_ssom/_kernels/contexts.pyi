from typing import Any

from numpy import ndarray

MULTIPLIER: int
START_KEY: int

def hash_slots(keys: ndarray) -> ndarray: ...
def find_cells(
    sequences: Any, keys: ndarray, slots: ndarray, order: int
) -> tuple[ndarray, ndarray]: ...
def smooth(
    counts: ndarray,
    shorter: ndarray,
    followers: ndarray,
    discount: float,
    strength: float,
    pooling: float,
) -> ndarray: ...
