"""
Kinds of user in an event log
=============================

A table of user, time and event becomes one list of events for each user. The log here is made up:
each visitor follows one of three habits, which the clusterer is not told.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from sklearn_ssom import DiscreteHMM, SequenceClusterer
from sklearn_ssom.plot import MapDisplay, MergePathDisplay
from sklearn_ssom.preprocessing import sequences_from_log

EVENTS = ["search", "view", "review", "cart", "pay", "help"]
# Each habit has two moods, with the chance of each event in each.
HABITS = {
    "browser": [[0.6, 0.3, 0.05, 0.02, 0.01, 0.02], [0.05, 0.5, 0.4, 0.03, 0.01, 0.01]],
    "buyer": [[0.4, 0.5, 0.04, 0.04, 0.01, 0.01], [0.02, 0.1, 0.02, 0.45, 0.4, 0.01]],
    "stuck": [[0.4, 0.5, 0.04, 0.04, 0.01, 0.01], [0.1, 0.05, 0.02, 0.3, 0.03, 0.5]],
}
rng, visits = np.random.default_rng(0), []
for user in range(400):
    habit = rng.choice(list(HABITS))
    source = DiscreteHMM.from_parameters([1, 0], [[0.8, 0.2], [0.3, 0.7]], HABITS[habit], EVENTS)
    events = source.sample(1, int(rng.integers(20, 80)), random_state=user)[0][0]
    times = pd.Timestamp("2026-03-01") + pd.to_timedelta(rng.random(len(events)), "D").sort_values()
    visits.append(pd.DataFrame({"user": user, "time": times, "event": events, "habit": habit}))
log = pd.concat(visits).sample(frac=1, random_state=0)
print(log[["user", "time", "event"]].head())

# %%
# One call turns the log into samples. Times read from a file need ``pd.to_datetime`` first.
sequences = sequences_from_log(log, case="user", event="event", time="time")
model = SequenceClusterer(random_state=0).fit(sequences)
print(pd.crosstab(log.groupby("user")["habit"].first(), model.labels_, colnames=["cluster"]))
for summary in model.describe(sequences, n_top=3):
    print(summary)

# %%
# The groups on the map, and why there are this many.
MapDisplay.from_estimator(model, sequences)
MergePathDisplay.from_estimator(model)
plt.show()
