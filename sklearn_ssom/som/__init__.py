"""Self-organising maps, and the estimators built on them."""
