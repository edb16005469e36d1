"""One module per job. Run all with ``python -m benchmarks``, or name the ones to run."""
