"""The base of the estimators that are built on a map."""

import copy
from typing import Any, ClassVar, Self

from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from .._base import Estimator
from ._map import BaseMap

# Parameters that the map takes over, unless they hold the value given here.
SHARED_WITH_MAP = {"random_state": None, "n_jobs": None, "verbose": False}


def unwrapped(som: Any) -> Any:
    """The map inside a ``FrozenEstimator``, and anything else as it is."""
    return som.estimator if isinstance(som, FrozenEstimator) else som


class MapWrapper(Estimator):
    """Holds a map in the parameter ``som``, where None stands for ``_default_map()``."""

    _default_map: ClassVar[type[BaseMap]]
    _shared: ClassVar[dict[str, Any]] = SHARED_WITH_MAP
    som: Any
    som_: Any

    def set_params(self, **params: Any) -> Self:
        """Set parameters. ``som__<name>`` reaches the default map when ``som`` is None."""
        if params.get("som", self.som) is None and any(key.startswith("som__") for key in params):
            params["som"] = self._default_map()
        return super().set_params(**params)

    def _frozen_map(self) -> Any:
        """A copy of the fitted map if ``som`` is a ``FrozenEstimator``, and otherwise None."""
        if not isinstance(self.som, FrozenEstimator):
            return None
        check_is_fitted(self.som.estimator)
        # Fitting replaces a map's attributes, so this copy outlasts a later fit of the user's.
        return copy.copy(self.som.estimator)

    def _given_map(self) -> BaseMap:
        """The map whose tags apply, even before the parameters have been checked."""
        som = unwrapped(self.som)
        return som if isinstance(som, BaseMap) else self._default_map()

    def _new_map(self) -> Any:
        """An unfitted map, which takes over the shared parameters that are set here."""
        som = self._default_map() if self.som is None else clone(self.som)
        for name, unset in self._shared.items():
            value = getattr(self, name)
            if type(value) is not type(unset) or value != unset:
                som.set_params(**{name: value})
        return som

    @property
    def n_features_in_(self) -> int:
        """Number of columns seen in ``fit``, if the input was a table."""
        return self.som_.n_features_in_

    @property
    def feature_names_in_(self) -> Any:
        """Names of the columns seen in ``fit``, if they had names."""
        return self.som_.feature_names_in_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self._given_map()).input_tags
        return tags
