"""Hierarchical HMMs, and the estimation of their topology.

``engine`` runs inference on a sparse graph. ``submodels`` flattens a hierarchy into such a graph
for ``model``, and ``lexicon`` does the same with flat motifs for ``search``. ``levels`` nests the
motifs that the search found, and ``assembly`` turns the result into submodels for ``estimator``.
"""
