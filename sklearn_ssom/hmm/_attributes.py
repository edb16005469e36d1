"""Fitted HMMs, one or a stack, as attributes under hmmlearn's names."""

from typing import Any

import numpy as np

from .._input.reader import SequenceReader
from ._model import Model
from ._scoring import symbol_frequencies
from .emissions.channels import contextual_family, plain_family
from .emissions.gaussian import Gaussian, Gaussians
from .emissions.units import Units


class ChainAttributes:
    startprob_: np.ndarray
    transmat_: np.ndarray
    endprob_: np.ndarray | None

    def _store_chain(self, model: Model) -> None:
        self.startprob_, self.transmat_ = np.array(model.start), np.array(model.transitions)
        self.endprob_ = np.array(model.end) if model.final_state else None

    def _with_chain(self, emissions: np.ndarray, family: Any) -> Model:
        chain = self.startprob_, self.transmat_, getattr(self, "endprob_", None)
        model = Model.of_parts(*chain, emissions, family)
        _require_range(model.chain)
        return model


def _require_range(probabilities: np.ndarray) -> None:
    if not 0 <= probabilities.min() <= probabilities.max() <= 1 + 1e-6:
        raise ValueError("The model's parameters must all be probabilities, from 0 to 1.")


class UnigramReader(SequenceReader):
    """A reader of symbols whose score is a gain over their frequencies in training."""

    _unigram_counts_: np.ndarray

    @property
    def unigram_counts_(self) -> np.ndarray:
        """The training weight of each symbol and, last, of ends: the baseline of ``score``."""
        return self._unigram_counts_

    @unigram_counts_.setter
    def unigram_counts_(self, counts: np.ndarray) -> None:
        self._unigram_counts_ = counts


class SymbolAttributes(ChainAttributes, UnigramReader):
    """At order 0 ``emissionprob_`` is the model; above it, a summary of the tables by context."""

    emissionprob_: np.ndarray
    order_: int

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "emissionprob_" and vars(self).get("order_"):
            raise AttributeError(
                f"emissionprob_ cannot be set on a model of order {self.order_}, where it only "
                "sums up the tables by context. Use order=0, or DiscreteHMM.from_parameters."
            )
        super().__setattr__(name, value)

    def _plain_family(self, pseudo_count: float) -> Any:
        background = symbol_frequencies(self._unigram_counts_)
        return plain_family(background, self.encoder_.symbol_channels, pseudo_count)

    def _family(self, samples: Any, order: int, pseudo_count: float, budget: float = np.inf) -> Any:
        if order == 0:
            return self._plain_family(pseudo_count)
        return contextual_family(samples, self.encoder_.symbol_channels, order, budget)

    @property
    def parameters_(self) -> Model:
        """The fitted parameters as one value, with any changes made to the attributes."""
        if self.order_:
            return self._with_chain(self._context_table_, self._context_family_)
        family = self._plain_family(getattr(self, "emission_prior", 0.0))
        if np.shape(self.emissionprob_)[-1] != len(self.alphabet_):
            raise ValueError("The model's emissionprob_ and its alphabet do not match.")
        emissions = family.table(np.asarray(self.emissionprob_))
        _require_range(emissions)
        return self._with_chain(emissions, family)

    @parameters_.setter
    def parameters_(self, model: Model) -> None:
        family: Any = model.family
        self._store_chain(model)
        shares = family.symbol_shares(model.emissions).swapaxes(-1, -2).copy()
        shares.flags.writeable = not family.order
        vars(self)["emissionprob_"] = shares
        self.order_ = family.order
        if self.order_:
            self._context_table_, self._context_family_ = model.emissions.copy(), family


class GaussianAttributes(ChainAttributes):
    """Gaussians in the user's units."""

    covariance_type: str
    means_: np.ndarray
    covars_: np.ndarray

    @property
    def parameters_(self) -> Model:
        """The fitted parameters as one value, with any changes made to the attributes."""
        if hasattr(self, "_family_"):
            return self._in_units_of(self._family_)
        means = np.asarray(self.means_, dtype=float)
        # Any units will do for inference, but the centre keeps a large offset from rounding.
        units = Units.of_scale(np.atleast_2d(means)[0], np.ones(means.shape[-1]))
        return self._in_units_of(Gaussian(units, self.covariance_type, 0.0, 0))

    @parameters_.setter
    def parameters_(self, model: Model) -> None:
        family: Any = model.family
        self._store_chain(model)
        self._family_, self.order_ = family, family.order
        (weights, covariances, means), units = family.unpack(model.emissions), family.units
        self.means_ = means * units.scale + units.centre
        self.covars_ = covariances * np.outer(units.scale, units.scale)
        by_lag = weights[..., 1:].reshape(*means.shape, family.order, family.n_channels)
        self.coefs_ = by_lag.swapaxes(-2, -3) * np.outer(units.scale, 1 / units.scale)
        drift = self.coefs_.sum(axis=-3) @ units.centre
        self.intercepts_ = weights[..., 0] * units.scale + units.centre - drift

    def _means_and_covariances(self) -> tuple[np.ndarray, np.ndarray]:
        means = np.asarray(self.means_, dtype=float)
        if means.shape[:-1] != np.shape(self.startprob_) or not np.isfinite(means).all():
            raise ValueError(
                f"means_ has shape {means.shape}; it needs a row of finite numbers for each of "
                f"the {np.size(self.startprob_)} states."
            )
        return means, full_covariances(self.covars_, self.covariance_type, means.shape)

    def _in_units_of(self, family: Gaussian) -> Model:
        (means, covariances), units = self._means_and_covariances(), family.units
        if means.shape[-1] != family.n_channels:
            raise ValueError(
                f"means_ has {means.shape[-1]} channels, and the data has {family.n_channels}."
            )
        weights = units.standardize(means)[..., None]
        if family.order:
            drift = self.coefs_.sum(axis=-3) @ units.centre
            by_lag = (self.coefs_ * np.outer(1 / units.scale, units.scale)).swapaxes(-2, -3)
            intercepts = units.standardize(self.intercepts_ + drift)[..., None]
            weights = np.concatenate([intercepts, by_lag.reshape(*means.shape, -1)], axis=-1)
        covariances = covariances / np.outer(units.scale, units.scale)
        off_diagonal = covariances * (1 - np.eye(family.n_channels))
        if family.covariance_type in {"diag", "spherical"} and off_diagonal.any():
            raise ValueError(f"covars_ must be diagonal for {family.covariance_type!r}.")
        states = Gaussians(weights, covariances, units.standardize(means))
        return self._with_chain(states.table(), family)


def full_covariances(covars: Any, covariance_type: str, shape: tuple[int, ...]) -> np.ndarray:
    """A matrix for each of the means of this shape, from one or from its type's short form."""
    given, (*states, d) = np.asarray(covars, dtype=float), shape
    short: dict[str, list[Any]] = {
        "diag": [shape],
        "spherical": [shape, tuple(states)],
        "tied": [(d, d)],
        "full": [],
    }
    if given.shape in short[covariance_type]:
        is_tied = covariance_type == "tied"
        given = given if is_tied else given.reshape(*states, -1, 1) * np.eye(d)
    elif given.shape != (*shape, d):
        forms = " or ".join(map(str, [(*shape, d), *short[covariance_type]]))
        raise ValueError(f"covars has shape {given.shape}; {covariance_type!r} needs {forms}.")
    variances = np.diagonal(given, axis1=-2, axis2=-1)
    is_valid = variances.min() > 0 and np.isfinite(given).all()
    if is_valid and np.count_nonzero(given) > variances.size:
        unit = given / np.sqrt(variances[..., None]) / np.sqrt(variances[..., None, :])
        is_symmetric = abs(unit - unit.swapaxes(-1, -2)).max() < 1e-6
        is_valid = is_symmetric and np.linalg.eigvalsh(unit).min() > 1e-15
    if not is_valid:
        raise ValueError("Each of covars must be symmetric and positive definite.")
    return given + np.zeros((*shape, d))
