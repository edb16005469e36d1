from typing import Any

import numpy as np

def count_ngrams(
    sequences: Any, unigrams: np.ndarray, extensions: np.ndarray, order: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
