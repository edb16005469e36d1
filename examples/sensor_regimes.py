"""
Regimes in a recording of several channels
==========================================

A recording is cut into windows, the windows are grouped with no labels and no count, and their path
over the map shows when the recording changed.

**The recording is simulated**, so that the true changes are known: three sensors on a pump that
idles, runs, develops a rattle and idles again. Running and rattling have the same level and
spread, and differ only in rhythm.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.signal import lfilter

from sklearn_ssom import SeriesClusterer
from sklearn_ssom.metrics import change_points
from sklearn_ssom.plot import MapDisplay, RecordingDisplay
from sklearn_ssom.preprocessing import cut_series

WINDOW = 60
SCHEDULE = [("idle", 1530), ("running", 2400), ("rattling", 1790), ("idle", 1480)]  # in seconds
PERIODS = {"idle": 40, "running": 12, "rattling": 5}
rng = np.random.default_rng(0)


def simulate(regime, n_steps):
    """Noise that rings at the regime's period."""
    feedback = [1, -1.8 * np.cos(2 * np.pi / PERIODS[regime]), 0.81]
    ringing = lfilter([1], feedback, rng.normal(size=(n_steps, 3)), axis=0)
    load = 0.4 if regime == "idle" else 1.0
    return load * ([0, 5, 12] + [2.0, 0.5, 1.0] * ringing / ringing.std(axis=0))


values = np.vstack([simulate(*spell) for spell in SCHEDULE])
times = pd.date_range("2024-05-06 08:00", periods=len(values), freq="s", name="time")
recording = pd.DataFrame(values, times, ["vibration, mm/s", "pressure, bar", "current, A"])

# %%
# With the times as targets and no horizon, each window comes with the time of its last row.
X, ends = cut_series(recording, WINDOW, horizon=0, targets=times)
starts = pd.DatetimeIndex(ends) - (times[WINDOW - 1] - times[0])
model = SeriesClusterer(random_state=0).fit(X)
print("Channels:", "; ".join(f"{k} is {name}" for k, name in enumerate(recording)))
for summary in model.describe(X, n_top=2):
    print(summary)

# %%
# A change is found to within a window.
true_changes = times[np.cumsum([seconds for _, seconds in SCHEDULE[:-1]])]
print("true changes: ", *true_changes.strftime("%X"))
print("found changes:", *starts[change_points(model, X)].strftime("%X"))

# %%
# The windows' path over the map, and their clusters on the recording's own time axis.
minutes = pd.Series((starts - times[0]).total_seconds() / 60, name="minutes from the start")
MapDisplay.from_estimator(model, X, labels=minutes, path=True)
clusters = np.repeat([f"cluster {label}" for label in model.labels_], WINDOW)
RecordingDisplay.from_path(recording[: len(clusters)], clusters)
plt.show()
