"""The hidden Markov model over discrete symbols."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._base import Estimator, atomic, make_generator
from .._input.alphabet import as_alphabet
from .._input.reader import SEQUENCE_RULES
from .._input.sequences import Sequences
from .._input.weights import read_weights
from .._kernels import simd
from .._parameters import AUTO, NONE, Rule, integer, one_of
from .._work import progress, require_memory
from . import _inference
from ._fitting import EM_RULES, LEAST_COUNT, Fit, allowed_cells, baum_welch
from ._model import HMMParameters
from ._sampling import draw, spell
from ._scoring import UNSEEN_LOG_PROBABILITY, count_unigrams, gain_over_unigrams, symbol_frequencies
from ._tables import count_parameters, join, normalize, pseudo_counts, split
from ._training import Trainer

AUTO_STATE_COUNTS = (*range(1, 11), 12, 14, 16, 20, 24, 28, 32)
SEARCH_STEPS = 60


class DiscreteHMM(HMMParameters, ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """A hidden Markov model of sequences of symbols.

    Parameters
    ----------
    n_states : int or "auto", default=4
        Number of emitting states, at most 256. "auto" tries 1 to 32 and keeps the best by BIC.
    final_state : bool, default=False
        Whether a sequence ends by entering a silent final state, so that its length counts too.
    topology : {"ergodic", "left-to-right"} or array of shape (n_states, n_states), \
default="ergodic"
        The moves allowed. "left-to-right" starts in state 0 and never returns to a lower state.
        In a mask, zero at ``[i, j]`` forbids the move from state i to j.
    n_iter : int, default=200
        Most Baum-Welch iterations.
    tol : float, default=1e-6
        Stop once an iteration gains less log-likelihood than this per symbol.
    n_init : int, default=8
        Random starts. They run side by side on part of the data, and the best goes on.
    transition_prior : float, default=0.01
        Pseudo-count added to each allowed start, move and end.
    emission_prior : float, default=0.1
        Pseudo-count for each state, shared among the symbols by their frequency.
    warm_start : bool, default=False
        Let ``fit`` go on from the present parameters. Their zeros stay zero, and samples that
        they cannot produce are left out.
    alphabet : {"auto", "as-is"} or list, default="auto"
        The symbols. "auto" recognises nucleotides and refuses ambiguous input; see :doc:`/input`.
    missing_values : symbol or list, default=None
        What marks a missing observation, besides None, NaN and "".
    n_jobs : int, default=None
        Number of joblib workers, among which samples are shared.
    random_state : int or RandomState, default=None
        Seed of the starts.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    alphabet_ : ndarray of shape (n_symbols,)
        The symbol of each emission column.
    startprob_ : ndarray of shape (n_states,)
    transmat_ : ndarray of shape (n_states, n_states)
    emissionprob_ : ndarray of shape (n_states, n_symbols)
    endprob_ : ndarray of shape (n_states,) or None
        With a final state, row i of ``transmat_`` and ``endprob_[i]`` sum to one.
    n_states_ : int
    n_iter_ : int
        Iterations run on all the data.
    converged_ : bool
        False if ``n_iter`` ran out first.
    history_ : ndarray of shape (n_iterations,)
        Training log-likelihood before each iteration.
    """

    _rules: ClassVar = (
        SEQUENCE_RULES
        | EM_RULES
        | {
            "n_states": integer(1, simd.MAX_STATES) | AUTO,
            "topology": one_of("ergodic", "left-to-right")
            | Rule("a square mask", lambda value: isinstance(value, list | tuple | np.ndarray)),
        }
    )

    def __init__(
        self,
        n_states: int | str = 4,
        *,
        final_state: bool = False,
        topology: Any = "ergodic",
        n_iter: int = 200,
        tol: float = 1e-6,
        n_init: int = 8,
        transition_prior: float = 0.01,
        emission_prior: float = 0.1,
        warm_start: bool = False,
        alphabet: Any = "auto",
        missing_values: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.n_states = n_states
        self.final_state = final_state
        self.topology = topology
        self.n_iter = n_iter
        self.tol = tol
        self.n_init = n_init
        self.transition_prior = transition_prior
        self.emission_prior = emission_prior
        self.warm_start = warm_start
        self.alphabet = alphabet
        self.missing_values = missing_values
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @classmethod
    def from_parameters(
        cls,
        startprob: Any,
        transmat: Any,
        emissionprob: Any,
        alphabet: Any = None,
        endprob: Any = None,
    ) -> Self:
        """Return a ready model with these probabilities.

        ``alphabet`` names the columns of ``emissionprob``; by default they are a DataFrame's
        own, or 0, 1, 2, ... With ``endprob``,
        row i of ``transmat`` and ``endprob[i]`` sum to one. If the alphabet is the
        four bases, input is read as nucleotides. ``score`` compares with equally likely symbols.
        """
        table = _checked_table(startprob, transmat, emissionprob, endprob)
        n_states, n_symbols = split(table).emissions.shape
        columns = getattr(emissionprob, "columns", range(n_symbols))
        symbols = as_alphabet(columns if alphabet is None else alphabet)
        if len(symbols) != n_symbols:
            raise ValueError(
                f"alphabet has {len(symbols)} symbols, but emissionprob has {n_symbols} columns."
            )
        model = cls(n_states, final_state=endprob is not None)
        model._declare_alphabet(symbols)
        model._check_parameters()
        model._unigram_counts_ = np.zeros(n_symbols + 1)
        model._store_table(table, model.final_state)
        return model

    @classmethod
    def _from_table(cls, table: np.ndarray, owner: Any) -> Self:
        """A ready model that reads and scores input as a fitted sequence estimator does."""
        model = cls(table.shape[1], final_state=owner.endprob_ is not None)
        model._read_like(owner)
        model._unigram_counts_ = owner._unigram_counts_
        model._store_table(table, model.final_state)
        return model

    @atomic
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn the parameters by Baum-Welch. A sample's weight acts as a number of copies."""
        start = self._table() if self.warm_start and hasattr(self, "startprob_") else None
        sequences = self._read_training(X) if start is None else self._read(X)
        weights = read_weights(sample_weight, len(sequences))
        if not weights @ sequences.n_known:
            raise ValueError("No sample has both a known symbol and a weight above zero.")
        self._unigram_counts_ = count_unigrams(
            sequences, None if sample_weight is None else weights
        )
        if start is not None:
            if self.final_state != (self.endprob_ is not None):
                raise ValueError("final_state cannot change under warm_start=True.")
            fit = self._converge(start, sequences, weights)
        elif self.n_states == "auto" and isinstance(self.topology, str):
            fit = self._fit_best_size(sequences, weights)
        else:
            n_states = len(self.topology) if self.n_states == "auto" else int(self.n_states)
            fit = self._converge(self._best_start(n_states, sequences, weights), sequences, weights)
        self._store_table(fit.table, self.final_state)
        self.history_, self.converged_ = np.array(fit.history), fit.converged
        self.n_iter_ = len(fit.history)
        return self

    def _prior(self, n_states: int) -> np.ndarray:
        background = symbol_frequencies(self._unigram_counts_)
        return pseudo_counts(n_states, background, self.transition_prior, self.emission_prior)

    def _best_start(self, n_states: int, sequences: Sequences, weights: np.ndarray) -> np.ndarray:
        n_cells = (n_states + sequences.n_symbols) * n_states
        require_memory(40.0 * n_cells * self.n_init, "The model", "lower n_states or n_init")
        allowed = allowed_cells(self.topology, n_states, sequences.n_symbols, self.final_state)
        trainer = Trainer(
            allowed * (self._prior(n_states) + LEAST_COUNT),
            symbol_frequencies(self._unigram_counts_),
            self.final_state,
            make_generator(self.random_state),
        )
        starts = trainer.random_starts(self.n_init)
        table = starts[0]
        if self.n_init > 1:
            budget = int(np.clip(len(sequences.symbols) // 8, 10_000, 30_000))
            pieces, piece_weights = trainer.excerpt(
                sequences, weights * (sequences.n_known > 0), budget
            )
            n_steps = min(self.n_iter, SEARCH_STEPS)
            table = trainer.search(starts, pieces, piece_weights / piece_weights.max(), n_steps)
        return normalize(table * allowed, self.final_state, floor=0)

    def _converge(self, table: np.ndarray, sequences: Sequences, weights: np.ndarray) -> Fit:
        n_states = table.shape[1]
        _inference.require_trellis(sequences, n_states)
        iterations = progress(range(self.n_iter), f"Baum-Welch, {n_states} states", self.verbose)
        prior = self._prior(n_states)
        return baum_welch(
            table, prior, self.final_state, sequences, weights, iterations, self.tol, self.n_jobs
        )

    def _fit_best_size(self, sequences: Sequences, weights: np.ndarray) -> Fit:
        """Add states until three sizes in a row fail to lower the BIC."""
        fits, criteria = [], []
        penalty = np.log(max(weights @ sequences.n_known, 2))
        for n_states in AUTO_STATE_COUNTS:
            fit = self._converge(self._best_start(n_states, sequences, weights), sequences, weights)
            fits.append(fit)
            criteria.append(
                penalty * count_parameters(fit.table, self.final_state) - 2 * fit.history[-1]
            )
            if len(fits) - np.argmin(criteria) > 3:
                break
        return fits[np.argmin(criteria)]

    @property
    def n_states_(self) -> int:
        return len(self.startprob_)

    @property
    def state_durations_(self) -> np.ndarray:
        """Mean number of steps for which each state lasts; infinite if it is never left."""
        with np.errstate(divide="ignore"):
            return 1 / (1 - np.diag(self.transmat_))

    @property
    def _n_features_out(self) -> int:
        return self.n_states_

    def _log_likelihoods(self, sequences: Sequences) -> np.ndarray:
        parts = _inference.map_chunks(
            _inference.log_likelihoods, self._table(), sequences, self.n_jobs
        )
        return np.concatenate(list(parts))

    def _infer(
        self, kernel: Callable[..., Any], sequences: Sequences
    ) -> tuple[np.ndarray, np.ndarray]:
        """Run a kernel that reads states off sequences, which must all be possible."""
        _inference.require_trellis(sequences, self.n_states_)
        parts = list(_inference.map_chunks(kernel, self._table(), sequences, self.n_jobs))
        totals, values = (
            parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
        )
        if totals.min() == -np.inf:
            raise ValueError(
                f"The model cannot produce X[{totals.argmin()}], so it has no states to report; "
                "score_samples gives -inf for each such sample."
            )
        return totals + UNSEEN_LOG_PROBABILITY * sequences.n_unseen, values

    def score_samples(self, X: Any) -> np.ndarray:
        """Return each sample's total log-likelihood; -inf if the model cannot produce it."""
        sequences = self._read_fitted(X)
        return self._log_likelihoods(sequences) + UNSEEN_LOG_PROBABILITY * sequences.n_unseen

    def score(self, X: Any, y: Any = None) -> float:
        """Return the log-likelihood gain over the training unigram model, per observed symbol."""
        sequences = self._read_fitted(X)
        totals = self._log_likelihoods(sequences)
        return gain_over_unigrams(
            totals, sequences, self._unigram_counts_, self.endprob_ is not None
        )

    def decode(self, X: Any, algorithm: str = "viterbi") -> tuple[np.ndarray, Any]:
        """Return a log-probability and a state path for each sample.

        "viterbi" gives the likeliest path, and its probability jointly with the sample.
        "posterior" gives the likeliest state at each step, and the sample's log-likelihood.
        """
        one_of("viterbi", "posterior").check("algorithm", algorithm)
        sequences = self._read_fitted(X)
        if algorithm == "viterbi":
            totals, states = self._infer(_inference.best_paths, sequences)
        else:
            totals, probabilities = self._infer(_inference.posteriors, sequences)
            states = probabilities.argmax(axis=1)
        return totals, _inference.by_sample(states, sequences)

    def predict(self, X: Any) -> Any:
        """Return each sample's Viterbi path, with a state for each step that is not padding.

        Paths of one length are the rows of an array, and others a list of arrays. A set gets a
        list of paths.
        """
        return self.decode(X)[1]

    def predict_proba(self, X: Any) -> Any:
        """Return each sample's state probabilities, of shape (length, n_states)."""
        sequences = self._read_fitted(X)
        return _inference.by_sample(self._infer(_inference.posteriors, sequences)[1], sequences)

    def transform(self, X: Any) -> np.ndarray:
        """Return each sample's expected share of time in each state; ``startprob_`` if empty."""
        return self._infer(_inference.occupancy, self._read_fitted(X))[1]

    def aic(self, X: Any) -> float:
        """Return Akaike's information criterion on ``X``; lower is better."""
        return self._penalized(X, 2.0)

    def bic(self, X: Any) -> float:
        """Return the Bayesian information criterion, with each observed symbol as a data point."""
        return self._penalized(X, np.log(max(self._read_fitted(X).n_observed.sum(), 1)))

    def _penalized(self, X: Any, penalty: float) -> float:
        deviance = -2 * self.score_samples(X).sum()
        return float(
            deviance + penalty * count_parameters(self._table(), self.endprob_ is not None)
        )

    def sample(
        self, n_samples: int = 1, length: int | None = None, random_state: Any = None
    ) -> tuple[list[Any], list[np.ndarray]]:
        """Return ``n_samples`` random sequences, and their state paths.

        Without ``length``, a model with a final state runs until it ends, and any other gives 100
        symbols. Sequences are strings if every symbol is one character, and lists otherwise.
        """
        check_is_fitted(self)
        integer(0).check("n_samples", n_samples)
        (NONE | integer(0)).check("length", length)
        if length is None and self.endprob_ is None:
            length = 100
        rng = make_generator(self.random_state if random_state is None else random_state)
        codes, paths = draw(self._table(), [length] * n_samples, rng)
        return spell(codes, self.alphabet_), paths


def _checked_table(startprob: Any, transmat: Any, emissionprob: Any, endprob: Any) -> np.ndarray:
    start, moves, emissions = (
        np.asarray(v, dtype=float) for v in (startprob, transmat, emissionprob)
    )
    end = None if endprob is None else np.asarray(endprob, dtype=float)
    n = start.size
    shapes = start.shape, moves.shape, emissions.shape[:-1], (n,) if end is None else end.shape
    if shapes != ((n,), (n, n), (n,), (n,)):
        raise ValueError(
            f"For {n} states, startprob and endprob need shape ({n},), transmat ({n}, {n}) and "
            f"emissionprob ({n}, n_symbols)."
        )
    leaving = moves if end is None else np.column_stack([moves, end])
    name = "transmat" if end is None else "transmat, with its endprob,"
    for label, rows in {"startprob": start[None], name: leaving, "emissionprob": emissions}.items():
        valid = (rows >= 0).all(axis=1) & (abs(rows.sum(axis=1) - 1) <= 1e-6)
        if not valid.all():
            raise ValueError(
                f"Row {valid.argmin()} of {label} must be probabilities that sum to 1; "
                f"got {rows[valid.argmin()]}."
            )
    return join(start, moves, end, emissions)
