"""The hierarchical hidden Markov model."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._base import Estimator, atomic, make_generator
from .._input.alphabet import as_alphabet
from .._input.encoder import Encoder
from .._input.reader import SEQUENCE_RULES
from .._input.sequences import Sequences
from .._input.states import by_sample
from .._input.weights import with_weights
from .._work import progress, require_memory
from ..hmm._attributes import UnigramReader
from ..hmm._em import EM_RULES, Fit
from ..hmm._model import Model
from ..hmm._sampling import draw_as_asked, spell
from ..hmm._scoring import (
    UNSEEN_LOG_PROBABILITY,
    count_unigrams,
    gain_over_unigrams,
    symbol_frequencies,
)
from ..hmm.emissions.categorical import Categorical
from .inference import Hierarchy
from .submodels import PRODUCTION, Submodel, checked, read_topology
from .training import Prior, random_start, train

START_SYMBOLS = 5_000
START_STEPS = 30


class HierarchicalHMM(UnigramReader, ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """The hierarchical HMM of Fine, Singer and Tishby (1998), over sequences of symbols.

    A production state emits a symbol. An internal state calls a submodel, which runs until it
    enters its end state and returns.

    Parameters
    ----------
    topology : nested lists of int, default=(3, 3)
        An integer is a submodel of that many production states, and a list is a submodel whose
        states call its items. The outer list is the root: ``[6, [3, 4]]``.
    final_state : bool, default=False
        Whether a sequence ends by the root's end state. Otherwise it may stop anywhere.
    n_iter : int, default=200
        Most EM iterations.
    tol : float, default=1e-5
        Stop once an iteration gains less log-likelihood than this per symbol.
    n_init : int, default=8
        Random starts. They run on part of the data, and the best goes on.
    transition_prior : float, default=0.01
        Pseudo-count added to each allowed start, move and end.
    emission_prior : float, default=0.1
        Pseudo-count for each production state, shared among the symbols by their frequency.
    warm_start : bool, default=False
        Let ``fit`` go on from the present ``submodels_``. Their zeros stay zero.
    alphabet : {"auto", "as-is"} or list, default="auto"
        The symbols. "auto" recognises nucleotides and refuses ambiguous input; see :doc:`/input`.
    missing_values : symbol or list, default=None
        What marks a missing observation, besides None, NaN and "".
    n_jobs : int, default=None
        Number of joblib workers, among which sequences are shared.
    random_state : int or RandomState, default=None
        Seed of the starts.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    alphabet_ : ndarray of shape (n_symbols,)
    submodels_ : list of dict
        The root and then the other submodels, in the form that :meth:`from_parameters` takes.
    state_paths_ : ndarray of shape (n_states, depth)
        For each production state, the state that is active at each depth; -1 pads.
    startprob_, transmat_, endprob_, emissionprob_ : ndarray
        The equivalent flat HMM over the production states, computed on demand. ``endprob_`` is
        None without a final state.
    n_iter_ : int
    converged_ : bool
    history_ : ndarray of shape (n_iterations,)
        Training log-likelihood before each iteration.
    """

    _rules: ClassVar = SEQUENCE_RULES | EM_RULES

    _takes_channels = False
    submodels_: list[Submodel]
    history_: np.ndarray
    n_iter_: int
    converged_: bool

    def __init__(
        self,
        topology: Any = (3, 3),
        *,
        final_state: bool = False,
        n_iter: int = 200,
        tol: float = 1e-5,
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
        self.topology = topology
        self.final_state = final_state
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
    def from_parameters(cls, submodels: list[dict[str, Any]], alphabet: Any = None) -> Self:
        """Return a ready model with these submodels, the root first.

        Each is a dict with ``startprob``, ``transmat`` and ``endprob`` over its states; row i of
        ``transmat`` and ``endprob[i]`` sum to one. ``children`` gives for each state the index of
        the later submodel that it calls, or -1 (the default) for a production state, and
        ``emissionprob`` has a row for each production state. A root without ``endprob`` never
        ends. ``alphabet`` names the symbols, by default 0, 1, 2, ...
        """
        if not isinstance(submodels, list | tuple) or not all(
            isinstance(submodel, dict) for submodel in submodels
        ):
            raise ValueError("submodels must be a list of dicts, the root first.")
        shapes = [np.shape(submodel.get("emissionprob", ())) for submodel in submodels]
        widths = [shape[1] for shape in shapes if len(shape) == 2]
        if not widths:
            raise ValueError("No submodel has an emissionprob of shape (n_states, n_symbols).")
        symbols = as_alphabet(range(widths[0]) if alphabet is None else alphabet)
        model = cls()
        model._declare_alphabet(symbols)
        model.submodels_ = checked(submodels, len(symbols))
        model.unigram_counts_ = np.zeros(len(symbols) + 1)
        model.final_state = model._hierarchy().flattened.final_state
        model.topology = _nested_lists(model.submodels_, 0)
        return model

    @atomic
    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the parameters by EM."""
        is_warm = self.warm_start and hasattr(self, "submodels_")
        sequences = self._read(X) if is_warm else self._read_training(X)
        if not sequences.n_known.any():
            raise ValueError("X holds no symbol of the model's alphabet.")
        self._unigram_counts_ = count_unigrams(sequences)
        start = self._hierarchy().submodels if is_warm else self._best_start(sequences)
        iterations = progress(range(self.n_iter), "EM", self.verbose)
        fit = train(start, self._priors(start), sequences, iterations, self.tol, self.n_jobs)
        _keep(self, fit)
        fit.warn_unless_converged()
        return self

    def _priors(self, submodels: list[Submodel]) -> list[Prior]:
        emissions = self.emission_prior * symbol_frequencies(self._unigram_counts_)
        return [(np.array(self.transition_prior), emissions)] * len(submodels)

    def _best_start(self, sequences: Sequences) -> list[Submodel]:
        tree, rng = read_topology(self.topology), make_generator(self.random_state)
        n_cells = sum(map(len, tree)) * sequences.n_symbols
        require_memory(80.0 * n_cells, "The model", "use fewer states or symbols")
        frequencies = symbol_frequencies(self._unigram_counts_)
        max_length = None if self.final_state else START_SYMBOLS // 16
        pieces = sequences.excerpt(START_SYMBOLS, max_length, rng)
        known = sequences.symbols[sequences.symbols < sequences.n_symbols]
        starts = (
            random_start(tree, known, frequencies, self.final_state, k % 4 < 3, rng)
            for k in range(self.n_init)
        )
        if self.n_init == 1:
            return next(starts)
        steps = range(min(self.n_iter, START_STEPS))
        fits = (train(start, self._priors(start), pieces, steps, self.tol) for start in starts)
        return max(fits, key=lambda fit: fit.history[-1]).model

    def _hierarchy(self) -> Hierarchy:
        check_is_fitted(self)
        return Hierarchy(self.submodels_, len(self.alphabet_), self.n_jobs)

    def __dir__(self) -> list[str]:
        # scikit-learn evaluates every attribute here, which would build the flat HMM three times.
        on_demand = {"startprob_", "transmat_", "endprob_", "emissionprob_", "state_paths_"}
        names = set(object.__dir__(self))
        listed = [name for name in names - on_demand if hasattr(self, name)]
        return listed + list(on_demand) * hasattr(self, "submodels_")

    @property
    def startprob_(self) -> np.ndarray:
        return self._hierarchy().flat_moves()[0]

    @property
    def transmat_(self) -> np.ndarray:
        return self._hierarchy().flat_moves()[1]

    @property
    def endprob_(self) -> np.ndarray | None:
        return self._hierarchy().flat_moves()[2]

    @property
    def emissionprob_(self) -> np.ndarray:
        return self._hierarchy().flat_emissions()

    @property
    def state_paths_(self) -> np.ndarray:
        return self._hierarchy().flattened.state_paths

    @property
    def _n_features_out(self) -> int:
        return len(self.submodels_) - (PRODUCTION not in self.submodels_[0]["children"])

    def score_samples(self, X: Any) -> np.ndarray:
        """Return each sample's total log-likelihood; -inf if the model cannot produce it."""
        sequences = self._read_fitted(X)
        totals = self._hierarchy().log_likelihoods(sequences)
        return totals + UNSEEN_LOG_PROBABILITY * sequences.n_unseen

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the log-likelihood gain over the training unigram model, per observed symbol."""
        sequences = self._read_fitted(X)
        hierarchy = self._hierarchy()
        totals, ends = hierarchy.log_likelihoods(sequences), hierarchy.flattened.final_state
        baseline = self._unigram_counts_, self.encoder_.symbol_channels, ends
        return gain_over_unigrams(totals, with_weights(sequences, sample_weight), *baseline)

    def predict(self, X: Any) -> Any:
        """Return each sample's Viterbi path, as production states: rows of ``state_paths_``.

        Paths of one length are the rows of an array, and others a list of arrays. A set gets a
        list of paths.
        """
        sequences = self._read_fitted(X)
        return by_sample(self._hierarchy().viterbi(sequences).states, sequences)

    def decode(self, X: Any) -> tuple[np.ndarray, Any]:
        """Return each sample's joint log-probability with its Viterbi path, and that path.

        A path has shape (length, depth): the active state at every depth, the root's first, and
        -1 below the production state.
        """
        sequences, hierarchy = self._read_fitted(X), self._hierarchy()
        path = hierarchy.viterbi(sequences)
        totals = path.log_probabilities + UNSEEN_LOG_PROBABILITY * sequences.n_unseen
        return totals, by_sample(hierarchy.flattened.state_paths[path.states], sequences)

    def segment(self, X: Any) -> list[Any]:
        """Return the calls of submodels on each sample's Viterbi path.

        Each sample gets a structured array with the fields ``start``, ``stop`` (exclusive),
        ``depth`` (1 under the root) and ``submodel``, outer calls before those inside them. A set
        gets a list of arrays.
        """
        sequences = self._read_fitted(X)
        return self._hierarchy().segment(sequences, {"submodel": np.arange(len(self.submodels_))})

    def transform(self, X: Any) -> np.ndarray:
        """Return each sample's expected share of time in each submodel; zeros if it is empty.

        Columns follow ``submodels_``, and time in a submodel counts for its callers too. The root
        has a column only if it has production states, and that counts only the time in them.
        """
        return self._hierarchy().shares(self._read_fitted(X))[:, -self._n_features_out :]

    def sample(
        self, n_samples: int = 1, length: int | None = None, random_state: Any = None
    ) -> tuple[list[Any], list[np.ndarray]]:
        """Return ``n_samples`` random sequences, and their paths of production states.

        Without ``length``, a model with a final state runs until it ends, and any other gives 100
        symbols. Sequences are strings if every symbol is one character, and lists otherwise.
        """
        hierarchy = self._hierarchy()
        family = Categorical(symbol_frequencies(self._unigram_counts_), 0)
        emissions = family.table(hierarchy.flat_emissions())
        flat = Model.of_parts(*hierarchy.flat_moves(), emissions, family)
        seed = self.random_state if random_state is None else random_state
        codes, paths = draw_as_asked(flat, n_samples, length, seed)
        return spell(codes, self.alphabet_), paths


def hierarchical_hmm_of(
    fit: Fit, encoder: Encoder, unigram_counts: np.ndarray, **parameters: Any
) -> HierarchicalHMM:
    """A ready estimator around submodels that another has trained."""
    hmm = HierarchicalHMM(**parameters)
    hmm.encoder_, hmm.unigram_counts_ = encoder, unigram_counts
    _keep(hmm, fit)
    return hmm


def _keep(hmm: HierarchicalHMM, fit: Fit) -> None:
    hmm.submodels_, hmm.converged_ = fit.model, fit.converged
    hmm.history_, hmm.n_iter_ = np.array(fit.history), len(fit.history)


def _nested_lists(submodels: list[Submodel], index: int) -> Any:
    """The nearest ``topology``: production states beside internal ones become a last item."""
    children = submodels[index]["children"]
    inner = [_nested_lists(submodels, child) for child in children if child != PRODUCTION]
    n_production = len(children) - len(inner)
    return [*inner, n_production] if inner and n_production else inner or n_production
