"""An event log to sequences, against the stable sort and groupby of pandas."""

import functools
from collections.abc import Iterator

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from sklearn_ssom.preprocessing import sequences_from_log

from ._harness import seconds, table

N_EVENTS = 10_000_000


def run() -> Iterator[str]:
    yield table(
        f"Seconds to turn a log of {N_EVENTS:,} events into sequences",
        [
            "cases",
            "their ids",
            "rows",
            "pandas groupby",
            "from pandas",
            "from polars",
            "from Arrow",
        ],
        [
            _row(10_000, "integers", "by time"),
            _row(100_000, "text", "shuffled"),
            _row(1_000_000, "text", "by time"),
        ],
    )


def _row(n_cases: int, ids: str, rows: str) -> list[object]:
    rng = np.random.default_rng(0)
    names = pd.Index(range(n_cases) if ids == "integers" else [f"u{k}" for k in range(n_cases)])
    times = rng.integers(0, 30 * 86_400, N_EVENTS)
    log = pd.DataFrame(
        {
            "case": names[rng.integers(n_cases, size=N_EVENTS)],
            "event": pd.Index([f"event {k}" for k in range(30)])[rng.integers(30, size=N_EVENTS)],
            "time": pd.to_datetime(np.sort(times) if rows == "by time" else times, unit="s"),
        }
    )
    read = functools.partial(sequences_from_log, case="case", event="event", time="time")
    jobs = [
        lambda: log.sort_values("time", kind="stable").groupby("case")["event"].agg(list),
        *(functools.partial(read, frame) for frame in (log, pl.from_pandas(log), pa.table(log))),
    ]
    return [f"{n_cases:,}", ids, rows, *map(seconds, jobs)]
