"""The estimator that learns a hierarchical HMM's topology from raw sequences."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._base import Estimator, atomic, make_generator
from .._input.reader import SEQUENCE_RULES, SequenceReader
from .._input.sequences import Sequences
from .._parameters import integer, number, one_of
from .._work import progress
from ..hmm._scoring import count_unigrams, symbol_frequencies
from . import dotplot
from .assembly import assemble, fitted_priors, nested_lists
from .chains import TokenString
from .inference import Hierarchy
from .levels import GrammarRule, nest
from .lexicon import Corpus, Lexicon
from .model import HierarchicalHMM, hierarchical_hmm_of
from .stages import find_motifs
from .submodels import Flattened, heights
from .training import train
from .tree import build_tree, tree_lines

MAX_ALPHABET = 5_000
TRAINING_PIECE = 5_000
# Edges times symbols in one EM iteration: a few seconds.
TRAINING_WORK = 3e9
MODEL_PARAMETERS = "n_iter", "tol", "alphabet", "n_jobs", "random_state", "verbose"


class HHMMTopologyEstimator(
    SequenceReader, ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator
):
    """Find the recurring motifs of sequences and how they nest, and train a model of them.

    Parameters
    ----------
    algorithm : {"mdl", "dotplot"}, default="mdl"
        "mdl" keeps the motifs that shorten the description of the data. "dotplot" is the method of
        Wakabayashi and Miura (2010), which takes at most 1,000 symbols in all.
    min_count : float, default=3
        The least frequency of a motif; sigma in the paper.
    max_submodels : int, default=200
        Most motifs over all levels, up to 1,000. It also sets the search's budget of work.
    max_search_symbols : int, default=320_000
        "mdl" looks for motifs in a random excerpt of at most about this size.
    n_iter : int, default=10
        Most EM iterations on the final model.
    tol : float, default=1e-4
        Stop once an iteration gains less log-likelihood than this per symbol.
    alphabet : {"auto", "as-is"} or list, default="auto"
        At most 5,000 symbols. "auto" recognises nucleotides and refuses ambiguous input; see
        :doc:`/input`.
    missing_values : symbol or list, default=None
        What marks a missing observation, besides None, NaN and "".
    n_jobs : int, default=None
        Number of joblib workers for training and prediction. The search runs on one.
    random_state : int or RandomState, default=None
        Seed of the excerpts and of the search.
    verbose : bool, default=False
        Show progress bars.

    Attributes
    ----------
    motifs_ : list of list of tuple
        The motifs of each level, lowest first. A motif lies one level above its highest part.
    n_levels_ : int
        ``len(motifs_) + 1``, since the root counts.
    topology_ : list
        The hierarchy in the notation of :class:`HierarchicalHMM`. The last item, 1, stands for the
        background. ``model_`` also has states for insertions, and ties a shared motif's copies.
    tree_ : list of dict
        The motifs that the root calls, widest coverage first. Each has its ``motif``, ``level``,
        ``index`` in that level, ``count`` in the training data, ``parts`` (symbols and nodes, in
        order), ``children`` (the nodes alone) and ``variants``: dicts whose ``parts`` replace
        ``start:stop`` of the node's in a ``share`` of its uses.
    model_ : HierarchicalHMM
    submodel_motifs_ : ndarray of shape (n_submodels + 1, 2)
        The level and index of the motif behind each of ``model_.submodels_``, and so behind each
        column of ``transform``. The first row, for the root and its background, is -1.
    converged_ : bool
        False if a limit on its work ended the search.
    n_iter_ : int
    alphabet_ : ndarray of shape (n_symbols,)
    """

    _takes_channels = False
    _rules: ClassVar = SEQUENCE_RULES | {
        "algorithm": one_of("mdl", "dotplot"),
        "min_count": number(2),
        "max_submodels": integer(1, 1_000),
        "max_search_symbols": integer(100),
        "n_iter": integer(1),
        "tol": number(0),
    }

    def __init__(
        self,
        algorithm: str = "mdl",
        *,
        min_count: float = 3,
        max_submodels: int = 200,
        max_search_symbols: int = 320_000,
        n_iter: int = 10,
        tol: float = 1e-4,
        alphabet: Any = "auto",
        missing_values: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.algorithm = algorithm
        self.min_count = min_count
        self.max_submodels = max_submodels
        self.max_search_symbols = max_search_symbols
        self.n_iter = n_iter
        self.tol = tol
        self.alphabet = alphabet
        self.missing_values = missing_values
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @atomic
    def fit(self, X: Any, y: Any = None) -> Self:
        """Estimate the topology, and train ``model_``."""
        sequences = self._read_training(X)
        if sequences.n_symbols > MAX_ALPHABET:
            raise ValueError(
                f"X has {sequences.n_symbols:,} different symbols, and the limit is "
                f"{MAX_ALPHABET:,}; replace the rare ones with None."
            )
        rng, unigrams = make_generator(self.random_state), count_unigrams(sequences)
        rules, lexicon = self._find_rules(sequences, symbol_frequencies(unigrams), rng)
        counts = self._train(rules, lexicon, sequences, unigrams, rng)
        # A motif can earn its place as a shade of the background, and never be on the best path.
        while self.algorithm == "mdl" and (absent := _absent(rules, counts)):
            uses = lexicon.in_use()
            lexicon = lexicon.with_motifs({m: uses[m] for m in uses if m.tokens not in absent})
            rules = nest(lexicon.in_use(), lexicon.frequencies, self.max_submodels)
            counts = self._train(rules, lexicon, sequences, unigrams, rng)

        levels = heights(self.model_.submodels_)[1:].tolist()
        self.motifs_: list[list[tuple[Any, ...]]] = [[] for _ in set(levels)]
        self.submodel_motifs_ = np.full((len(rules) + 1, 2), -1)
        for index, (rule, level) in enumerate(zip(rules, levels, strict=True), 1):
            self.submodel_motifs_[index] = level, len(self.motifs_[level])
            self.motifs_[level].append(tuple(self.alphabet_[list(rule.symbols)].tolist()))
        self.n_levels_ = len(self.motifs_) + 1
        self.tree_ = build_tree(rules, self.submodel_motifs_, counts, self.alphabet_)
        return self

    def _train(
        self,
        rules: list[GrammarRule],
        lexicon: Lexicon,
        sequences: Sequences,
        unigrams: np.ndarray,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Set ``model_``, and return how often it calls each submodel."""
        submodels, self.topology_ = assemble(rules, lexicon), nested_lists(rules)
        budget = int(TRAINING_WORK / Flattened(submodels).n_edges)
        pieces = sequences.excerpt(budget, TRAINING_PIECE, rng)
        priors = fitted_priors(submodels, pieces, self.n_jobs)
        iterations = progress(range(self.n_iter), "EM", self.verbose)
        fit = train(submodels, priors, pieces, iterations, self.tol, self.n_jobs)
        shared = {name: getattr(self, name) for name in MODEL_PARAMETERS}
        self.model_ = hierarchical_hmm_of(
            fit, self.encoder_, unigrams, topology=self.topology_, **shared
        )
        self.n_iter_ = self.model_.n_iter_
        scale = sequences.n_known.sum() / max(pieces.n_known.sum(), 1)
        return (scale * self._hierarchy().count_calls(pieces)).round()

    def _find_rules(
        self, sequences: Sequences, frequencies: np.ndarray, rng: np.random.Generator
    ) -> tuple[list[GrammarRule], Lexicon]:
        """The submodels, and a lexicon that gives their background and rates of edits."""
        limits = self.min_count, self.max_submodels
        if self.algorithm == "dotplot":
            rules, self.converged_ = dotplot.find_rules(sequences, *limits)
            filled = sequences.excerpt(dotplot.MAX_SYMBOLS, None, rng)
            return rules, Lexicon.empty(Corpus(filled, frequencies), has_memory=False)
        lexicon, self.converged_ = find_motifs(
            sequences, frequencies, *limits, self.max_search_symbols, rng, self.verbose
        )
        return nest(lexicon.in_use(), frequencies, self.max_submodels), lexicon

    @property
    def _model(self) -> HierarchicalHMM:
        check_is_fitted(self)
        return self.model_

    def _hierarchy(self) -> Hierarchy:
        return Hierarchy(self._model.submodels_, len(self.alphabet_), self.n_jobs)

    @property
    def _n_features_out(self) -> int:
        return len(self.submodel_motifs_)

    def predict(self, X: Any) -> Any:
        """Return each sample's Viterbi path through the production states of ``model_``."""
        return self._model.predict(X)

    def transform(self, X: Any) -> np.ndarray:
        """Return each sample's expected share of time in the background and in each motif.

        ``submodel_motifs_`` names the columns. Time in a motif counts for those around it too.
        """
        return self._model.transform(X)

    def segment(self, X: Any) -> list[Any]:
        """Return the occurrences of motifs, at every level, on each sample's Viterbi path.

        Each sample gets a structured array with the fields ``start``, ``stop`` (exclusive),
        ``level``, ``motif`` and ``depth``, outer occurrences before those inside them. The motif
        is ``motifs_[level][motif]``, and those of depth 1 lie in no other. A set gets a list of
        arrays.
        """
        sequences, (levels, indices) = self._read_fitted(X), self.submodel_motifs_.T
        return self._hierarchy().segment(sequences, {"level": levels, "motif": indices})

    def score_samples(self, X: Any) -> np.ndarray:
        """Return each sample's total log-likelihood."""
        return self._model.score_samples(X)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the log-likelihood gain over the training unigram model, per observed symbol."""
        return self._model.score(X, y, sample_weight)

    def format_tree(self, max_motifs: int | None = None) -> str:
        """Return the hierarchy as text, with counts; at most ``max_motifs`` under the root."""
        check_is_fitted(self)
        return "\n".join(["root", *tree_lines(self.tree_[:max_motifs], self.encoder_.glue)])


def _absent(rules: list[GrammarRule], counts: np.ndarray) -> set[TokenString]:
    """The motifs of the root that are never called."""
    return {rule.symbols for rule, n in zip(rules, counts[1:], strict=True) if rule.uses and not n}
