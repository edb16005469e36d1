"""The hidden Markov model over discrete symbols."""

from typing import Any, ClassVar, Self

import numpy as np

from .._base import atomic
from .._input.alphabet import as_alphabet
from .._input.encoder import Encoder
from .._input.reader import SEQUENCE_RULES
from .._input.sequences import Sequences
from .._input.states import by_sample, states_at_steps
from .._input.weights import weigh, with_weights
from .._kernels import simd
from . import _engine
from ._attributes import SymbolAttributes
from ._base import HMM_RULES, BaseHMM
from ._chain import checked_moves, require_probabilities
from ._model import Model
from ._sampling import spell
from ._scoring import UNSEEN_LOG_PROBABILITY, count_unigrams, gain_over_unigrams


class DiscreteHMM(SymbolAttributes, BaseHMM):
    """A hidden Markov model of sequences of symbols.

    Parameters
    ----------
    n_states : int or "auto", default=4
        Number of emitting states, at most 256. "auto" tries 1 to 32 and keeps the best by BIC.
    order : int or "auto", default=0
        A symbol depends on the state and on this many symbols before it, so one state is a Markov
        chain. "auto" takes the order, up to 8, that best predicts held-out sequences.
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
        At order 0, a pseudo-count for each state, shared among the symbols by their frequency.
        Higher orders take their smoothing from the data.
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
        The symbol of each emission column. With several channels, a pair: channel and symbol.
    channels_ : tuple
        The names of the channels, if there are several.
    startprob_ : ndarray of shape (n_states,)
    transmat_ : ndarray of shape (n_states, n_states)
    emissionprob_ : ndarray of shape (n_states, n_symbols)
        With an order, the average over contexts, which cannot be set. Each channel's columns sum
        to one.
    endprob_ : ndarray of shape (n_states,) or None
        With a final state, row i of ``transmat_`` and ``endprob_[i]`` sum to one.
    n_states_, order_ : int
    n_iter_ : int
        Iterations run on all the data.
    converged_ : bool
        False if ``n_iter`` ran out first.
    history_ : ndarray of shape (n_iterations,)
        Training log-likelihood before each iteration.
    """

    _rules: ClassVar = SEQUENCE_RULES | HMM_RULES

    def __init__(
        self,
        n_states: int | str = 4,
        *,
        order: int | str = 0,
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
        self.order = order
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
        own, or 0, 1, 2, ... For several channels they are (channel, symbol) pairs, and each
        channel's columns sum to one. With ``endprob``, row i of ``transmat`` and ``endprob[i]``
        sum to one. If the alphabet is the four bases, input is read as nucleotides. ``score``
        compares with equally likely symbols.
        """
        start, moves, end = checked_moves(startprob, transmat, endprob)
        emissions = np.array(emissionprob, float)
        if emissions.shape[:-1] != start.shape:
            raise ValueError(f"emissionprob needs shape ({len(start)}, n_symbols).")
        n_states, n_symbols = emissions.shape
        columns = getattr(emissionprob, "columns", range(n_symbols))
        symbols = as_alphabet(columns if alphabet is None else alphabet)
        if len(symbols) != n_symbols:
            raise ValueError(
                f"alphabet has {len(symbols)} symbols, but emissionprob has {n_symbols} columns."
            )
        model = cls(n_states, final_state=endprob is not None)
        model._declare_alphabet(symbols, _channels_of(symbols, emissions))
        for index, name in enumerate(model.channels_ or [None]):
            place = f" in channel {name!r}" * bool(model.channels_)
            own = model.encoder_.symbol_channels == index
            require_probabilities(f"emissionprob{place}", emissions[:, own])
        model._check_parameters()
        model.unigram_counts_ = np.zeros(n_symbols + 1)
        family = model._plain_family(0)
        model.parameters_ = Model.of_parts(start, moves, end, family.table(emissions), family)
        return model

    @atomic
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, states: Any = None) -> Self:
        """Learn the parameters by Baum-Welch. A sample's weight acts as a number of copies.

        ``states`` gives a path for each sample, with -1 where the state is unknown, or None.
        """
        is_warm = self.warm_start and hasattr(self, "startprob_")
        sequences = weigh(self._read(X) if is_warm else self._read_training(X), sample_weight)
        states = states_at_steps(states, sequences, simd.MAX_STATES)
        self._unigram_counts_ = count_unigrams(sequences)
        recipe = self._recipe(
            lambda samples, order: self._family(samples, order, self.emission_prior),
            self.tol * (sequences.weights @ sequences.n_known),
        )
        if is_warm:
            self._keep(self._fit_onward(recipe, self.parameters_, sequences, states))
        else:
            self._keep(self._fit_afresh(recipe, sequences, self.n_states, states))
        return self

    def score_samples(self, X: Any) -> np.ndarray:
        """Return each sample's total log-likelihood; -inf if the model cannot produce it."""
        return self._total_scores(self._read_fitted(X))

    def _total_scores(self, sequences: Sequences) -> np.ndarray:
        return self._log_likelihoods(sequences) + UNSEEN_LOG_PROBABILITY * sequences.n_unseen

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the log-likelihood gain over the training unigram model, per observed symbol."""
        sequences = with_weights(self._read_fitted(X), sample_weight)
        baseline = self._unigram_counts_, self.encoder_.symbol_channels, self.endprob_ is not None
        return gain_over_unigrams(self._log_likelihoods(sequences), sequences, *baseline)

    def decode(self, X: Any, algorithm: str = "viterbi") -> tuple[np.ndarray, Any]:
        """Return a log-probability and a state path for each sample.

        "viterbi" gives the likeliest path, and its probability jointly with the sample.
        "posterior" gives the likeliest state at each step, and the sample's log-likelihood.
        """
        sequences = self._read_fitted(X)
        totals, states = self._decode(sequences, algorithm)
        return totals + UNSEEN_LOG_PROBABILITY * sequences.n_unseen, by_sample(states, sequences)

    def predict(self, X: Any) -> Any:
        """Return each sample's Viterbi path, with a state for each position that is not padding.

        Paths of one length are the rows of an array, and others a list of arrays. A set gets a
        list of paths. Alignment gaps and trailing N repeat the state before them.
        """
        return self.decode(X)[1]

    def predict_proba(self, X: Any) -> Any:
        """Return each sample's state probabilities, of shape (length, n_states)."""
        sequences = self._read_fitted(X)
        return by_sample(self._infer(_engine.posteriors, sequences)[1], sequences)

    def predict_next(self, X: Any) -> np.ndarray:
        """Return the chance of each symbol of ``alphabet_`` coming next, a row for each sample.

        With a final state, what a row lacks of one is the chance that the sequence ends.
        """
        sequences, model = self._read_fitted(X), self.parameters_
        if sequences.is_set.any():
            raise ValueError(
                f"X[{sequences.is_set.argmax()}] is a set, which has no one next symbol; pass "
                "its sequences as samples."
            )
        states = self._infer(_engine.next_states, sequences)[1]
        family: Any = model.family
        return family.predict(model.emissions, sequences, states)

    def transform(self, X: Any) -> np.ndarray:
        """Return each sample's expected share of time in each state; ``startprob_`` if empty."""
        return self._infer(_engine.occupancy, self._read_fitted(X))[1]

    def aic(self, X: Any) -> float:
        """Return Akaike's information criterion on ``X``; lower is better."""
        return self._penalized(self.score_samples(X), 2.0)

    def bic(self, X: Any) -> float:
        """Return the Bayesian information criterion, with each observed symbol as a data point."""
        sequences = self._read_fitted(X)
        penalty = np.log(max(sequences.n_observed.sum(), 1))
        return self._penalized(self._total_scores(sequences), penalty)

    def sample(
        self, n_samples: int = 1, length: int | None = None, random_state: Any = None
    ) -> tuple[list[Any], list[np.ndarray]]:
        """Return ``n_samples`` random sequences, and their state paths.

        Without ``length``, a model with a final state runs until it ends, and any other gives 100
        symbols. Sequences are strings if every symbol is one character, arrays of steps by
        channels if there are several, and lists otherwise.
        """
        codes, paths = self._draw(n_samples, length, random_state)
        return spell(codes, self.alphabet_), paths


def _channels_of(symbols: np.ndarray, emissions: np.ndarray) -> tuple[Any, ...]:
    """Pairs are plain symbols if a whole row sums to one, and otherwise name channels."""
    if not all(isinstance(symbol, tuple) and len(symbol) == 2 for symbol in symbols):
        return ()
    names = tuple(dict.fromkeys(name for name, _ in symbols))
    return names if len(names) > 1 and emissions.sum(axis=1).mean() > 1.5 else ()


def discrete_hmm_of(model: Model, encoder: Encoder, unigram_counts: np.ndarray) -> DiscreteHMM:
    """A ready estimator around a model that another has fitted."""
    hmm = DiscreteHMM(model.n_states, order=model.family.order, final_state=model.final_state)
    hmm.encoder_, hmm.unigram_counts_, hmm.parameters_ = encoder, unigram_counts, model
    return hmm
