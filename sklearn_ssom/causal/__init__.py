"""The causal map: regimes of dependent features, laid out on a sphere."""
