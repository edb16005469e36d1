"""The hierarchical hidden Markov model."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._base import Estimator, atomic, make_generator
from .._input.alphabet import as_alphabet
from .._input.reader import SEQUENCE_RULES, SequenceReader
from .._input.sequences import Sequences
from .._input.states import by_sample
from .._input.weights import with_weights
from .._parameters import NONE, integer
from .._work import progress, require_memory, run_tasks
from ..hmm._base import require_possible
from ..hmm._em import EM_RULES, Fit
from ..hmm._model import Model
from ..hmm._sampling import draw, spell
from ..hmm._scoring import (
    UNSEEN_LOG_PROBABILITY,
    count_unigrams,
    gain_over_unigrams,
    symbol_frequencies,
)
from ..hmm.emissions.categorical import Categorical
from . import engine
from .segments import calls, occurrences
from .submodels import PRODUCTION, Flattened, Submodel, checked, read_topology
from .training import Prior, deal, random_start, train

START_SYMBOLS = 5_000
START_STEPS = 30


class HierarchicalHMM(SequenceReader, ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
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
        model._unigram_counts_ = np.zeros(len(symbols) + 1)
        model.final_state = model._flatten()[0].final_state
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
        start = self._flatten()[1] if is_warm else self._best_start(sequences)
        self._train(start, self._priors(start), sequences).warn_unless_converged()
        return self

    def _priors(self, submodels: list[Submodel]) -> list[Prior]:
        emissions = self.emission_prior * symbol_frequencies(self._unigram_counts_)
        return [(np.array(self.transition_prior), emissions)] * len(submodels)

    def _train(self, start: list[Submodel], priors: list[Prior], sequences: Sequences) -> Fit:
        iterations = progress(range(self.n_iter), "EM", self.verbose)
        fit = train(start, priors, sequences, iterations, self.tol, self.n_jobs)
        self.submodels_, self.converged_ = fit.model, fit.converged
        self.history_, self.n_iter_ = np.array(fit.history), len(fit.history)
        return fit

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

    def _flatten(self) -> tuple[Flattened, list[Submodel]]:
        """The parameters as they stand now; users may have changed them."""
        check_is_fitted(self)
        submodels = checked(self.submodels_, len(self.alphabet_))
        return Flattened(submodels), submodels

    def _flat_moves(self) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        flattened, submodels = self._flatten()
        moves = flattened.moves(submodels)
        require_memory(24.0 * moves.shape[0] ** 2, "The flat HMM", "use a smaller topology")
        table = moves.toarray()
        return table[0, 1:], table[1:, 1:], table[1:, 0] if flattened.final_state else None

    def __dir__(self) -> list[str]:
        # scikit-learn evaluates every attribute here, which would build the flat HMM three times.
        on_demand = {"startprob_", "transmat_", "endprob_", "emissionprob_", "state_paths_"}
        names = set(object.__dir__(self))
        listed = [name for name in names - on_demand if hasattr(self, name)]
        return listed + list(on_demand) * hasattr(self, "submodels_")

    @property
    def startprob_(self) -> np.ndarray:
        return self._flat_moves()[0]

    @property
    def transmat_(self) -> np.ndarray:
        return self._flat_moves()[1]

    @property
    def endprob_(self) -> np.ndarray | None:
        return self._flat_moves()[2]

    @property
    def emissionprob_(self) -> np.ndarray:
        flattened, submodels = self._flatten()
        return flattened.emissions(submodels)

    @property
    def state_paths_(self) -> np.ndarray:
        return self._flatten()[0].state_paths

    @property
    def _n_features_out(self) -> int:
        return len(self.submodels_) - (PRODUCTION not in self.submodels_[0]["children"])

    def _run(
        self, job: Callable[..., Any], sequences: Sequences
    ) -> tuple[Iterator[Any], Flattened]:
        """The job's result for each chunk of strings."""
        flattened, submodels = self._flatten()
        task = functools.partial(job, flattened.graph(submodels))
        chunks = deal(sequences, len(flattened.state_paths))
        return run_tasks(task, chunks, self.n_jobs), flattened

    def score_samples(self, X: Any) -> np.ndarray:
        """Return each sample's total log-likelihood; -inf if the model cannot produce it."""
        sequences = self._read_fitted(X)
        parts, _ = self._run(engine.log_likelihoods, sequences)
        return _sample_totals(parts, sequences) + UNSEEN_LOG_PROBABILITY * sequences.n_unseen

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the log-likelihood gain over the training unigram model, per observed symbol."""
        sequences = self._read_fitted(X)
        parts, flattened = self._run(engine.log_likelihoods, sequences)
        totals = _sample_totals(parts, sequences)
        baseline = self._unigram_counts_, self.encoder_.symbol_channels, flattened.final_state
        return gain_over_unigrams(totals, with_weights(sequences, sample_weight), *baseline)

    def _viterbi(self, sequences: Sequences) -> tuple[engine.Path, Flattened]:
        results, flattened = self._run(engine.trace, sequences)
        parts = list(results)
        totals = _sample_totals((part.log_probabilities for part in parts), sequences)
        require_possible(totals)
        none = np.empty(0, dtype=np.int64)
        path = engine.Path(
            totals + UNSEEN_LOG_PROBABILITY * sequences.n_unseen,
            np.concatenate([none, *(part.states for part in parts)]),
            np.concatenate([none, *(part.tops for part in parts)]),
        )
        return path, flattened

    def predict(self, X: Any) -> Any:
        """Return each sample's Viterbi path, as production states: rows of ``state_paths_``.

        Paths of one length are the rows of an array, and others a list of arrays. A set gets a
        list of paths.
        """
        sequences = self._read_fitted(X)
        path, _ = self._viterbi(sequences)
        return by_sample(path.states, sequences)

    def decode(self, X: Any) -> tuple[np.ndarray, Any]:
        """Return each sample's joint log-probability with its Viterbi path, and that path.

        A path has shape (length, depth): the active state at every depth, the root's first, and
        -1 below the production state.
        """
        sequences = self._read_fitted(X)
        path, flattened = self._viterbi(sequences)
        return path.log_probabilities, by_sample(flattened.state_paths[path.states], sequences)

    def segment(self, X: Any) -> list[Any]:
        """Return the calls of submodels on each sample's Viterbi path.

        Each sample gets a structured array with the fields ``start``, ``stop`` (exclusive),
        ``depth`` (1 under the root) and ``submodel``, outer calls before those inside them. A set
        gets a list of arrays.
        """
        check_is_fitted(self)
        return self._segment(X, {"submodel": np.arange(len(self.submodels_))})

    def _segment(self, X: Any, labels: dict[str, np.ndarray]) -> list[Any]:
        sequences = self._read_fitted(X)
        path, flattened = self._viterbi(sequences)
        return occurrences(path, flattened.submodel_paths, sequences, labels)

    def _count_calls(self, sequences: Sequences) -> np.ndarray:
        path, flattened = self._viterbi(sequences)
        return np.bincount(calls(path, flattened.submodel_paths)[3], minlength=len(self.submodels_))

    def transform(self, X: Any) -> np.ndarray:
        """Return each sample's expected share of time in each submodel; zeros if it is empty.

        Columns follow ``submodels_``, and time in a submodel counts for its callers too. The root
        has a column only if it has production states, and that counts only the time in them.
        """
        job = functools.partial(engine.expected_counts, occupancy=True)
        sequences = self._read_fitted(X)
        parts, flattened = self._run(job, sequences)
        membership, owners = flattened.membership(), sequences.string_owners
        shares, totals, first = np.zeros((len(sequences), len(self.submodels_))), [], 0
        for part in parts:
            totals.append(part.log_likelihoods)
            np.add.at(shares, owners[first : first + len(totals[-1])], part.occupancy @ membership)
            first += len(totals[-1])
        require_possible(_sample_totals(totals, sequences))
        return shares[:, -self._n_features_out :] / np.maximum(sequences.lengths, 1)[:, None]

    def sample(
        self, n_samples: int = 1, length: int | None = None, random_state: Any = None
    ) -> tuple[list[Any], list[np.ndarray]]:
        """Return ``n_samples`` random sequences, and their paths of production states.

        Without ``length``, a model with a final state runs until it ends, and any other gives 100
        symbols. Sequences are strings if every symbol is one character, and lists otherwise.
        """
        integer(0).check("n_samples", n_samples)
        (NONE | integer(0)).check("length", length)
        start, transitions, end = self._flat_moves()
        lengths = [100 if length is None and end is None else length] * n_samples
        rng = make_generator(self.random_state if random_state is None else random_state)
        family = Categorical(symbol_frequencies(self._unigram_counts_), 0)
        flat = Model.of_parts(start, transitions, end, family.table(self.emissionprob_), family)
        codes, paths = draw(flat, lengths, rng)
        return spell(codes, self.alphabet_), paths


def _sample_totals(parts: Any, sequences: Sequences) -> np.ndarray:
    totals = np.concatenate([np.empty(0), *parts])
    return np.bincount(sequences.string_owners, totals, len(sequences)).astype(float)


def _nested_lists(submodels: list[Submodel], index: int) -> Any:
    """The nearest ``topology``: production states beside internal ones become a last item."""
    children = submodels[index]["children"]
    inner = [_nested_lists(submodels, child) for child in children if child != PRODUCTION]
    n_production = len(children) - len(inner)
    return [*inner, n_production] if inner and n_production else inner or n_production
