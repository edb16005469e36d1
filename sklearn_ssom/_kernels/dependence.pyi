import numpy as np

def weighted_counts(codes: np.ndarray, weights: np.ndarray) -> np.ndarray: ...
def expand(codes: np.ndarray, basis: np.ndarray, scales: np.ndarray) -> np.ndarray: ...
def left_out_ratios(
    first: np.ndarray,
    second: np.ndarray,
    weights: np.ndarray,
    joint: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    own: np.ndarray,
    total: float,
) -> np.ndarray: ...
def train_masks(
    X: np.ndarray,
    order: np.ndarray,
    cosines: np.ndarray,
    prototypes: np.ndarray,
    masks: np.ndarray,
    filters: np.ndarray,
    winners: np.ndarray,
    field: float,
    reach: float,
    learning_rate: float,
    mask_rate: float,
    spread_rate: float,
    margin: float,
) -> None: ...
