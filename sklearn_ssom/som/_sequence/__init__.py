"""Maps whose nodes are HMMs, and the clusterer built on them."""
