"""The base of transformers whose output is one column of sequences."""

from typing import Any

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils import Tags

from .._base import Estimator


class SequenceColumnTransformer(TransformerMixin, Estimator):
    """Gives a 1-D object array with a sequence, or a set of them, for each sample."""

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the name of the one column."""
        return np.array(["sequence"], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = []
        return tags
