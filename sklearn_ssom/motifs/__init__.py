"""Hierarchical HMMs, and the estimation of their topology.

``engine`` runs inference on a sparse graph. ``submodels`` flattens a hierarchy into such a graph
for ``model``, and ``lexicon`` does the same with flat motifs for ``search``. ``stages`` runs that
search and ``finishing``, ``levels`` nests the motifs, and ``assembly`` turns them into submodels
for ``estimator``.
"""
