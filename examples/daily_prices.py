"""
Daily prices: a path and a forecast
===================================

Niina's price experiment, on the Google share prices that ship with matplotlib. Five days become a
string of U, S and D, and ten such strings, each a day later than the last, are one sample.

The thesis reports a mean step of 1.377 with frequencies against 2.623 without, and a forecast
about 16 points above 49%.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.cbook import get_sample_data
from sklearn.model_selection import TimeSeriesSplit, cross_val_score
from sklearn.pipeline import make_pipeline

from sklearn_ssom import FrequencyHMMSphericalSOM, HMMSphericalSOM, SOMClassifier
from sklearn_ssom.metrics import change_points, mean_step
from sklearn_ssom.plot import MapDisplay
from sklearn_ssom.preprocessing import TrendSymbolizer, WindowSetTransformer, cut_series

HORIZON = 5
with get_sample_data("goog.npz") as archive:
    table = archive["price_data"]
X, later = cut_series(table["adj_close"], length=14, step=1, horizon=HORIZON)
dates = table["date"][13 : 13 + len(X)]
went_up = later > X[:, -1]

maps = {}
for algorithm, n_epochs in [("batch", 12), ("online", 2)]:
    shared = {"n_states": 3, "final_state": True, "algorithm": algorithm, "n_epochs": n_epochs}
    maps[f"{algorithm}, plain"] = HMMSphericalSOM(92, **shared, random_state=0)
    maps[f"{algorithm}, frequency"] = FrequencyHMMSphericalSOM(92, **shared, random_state=0)

# %%
# The path of the first 47 samples, which are the thesis's 61 days. Unrelated samples would be
# 1.57 radians apart on average. These overlap in time, so a random walk shows change points too:
# they mark where the pattern of moves turned, not a change in the market.
to_strings = make_pipeline(
    WindowSetTransformer(length=5), TrendSymbolizer(max_repeats=3, relative=True)
)
quarter = to_strings.fit_transform(X[:47])
figure, axes = plt.subplots(2, 2, figsize=(11, 7), layout="constrained")
for (name, som), ax in zip(maps.items(), axes.ravel(), strict=True):
    som.fit(quarter)
    changes = ", ".join(map(str, dates[change_points(som, quarter, window=7, threshold=25)]))
    print(f"{name:18} mean step {mean_step(som, quarter):.2f}   changes: {changes or 'none'}")
    MapDisplay.from_estimator(
        som, quarter, labels=pd.Series(range(47), name="day"), path=True, ax=ax
    )
    ax.set_title(name)
plt.show()

# %%
# The analogue forecast: will the price be higher in five days? Each node answers with what followed
# the past samples that it won. The gap keeps every training outcome before the first test day.
splits = TimeSeriesSplit(n_splits=4, gap=HORIZON)
always_up = np.mean([went_up[test].mean() for _, test in splits.split(X)])
print(f"{'always up':18} {always_up:.1%}")
gains = []
for name, som in maps.items():
    forecaster = make_pipeline(to_strings, SOMClassifier(som, smoothing=0))
    accuracy = cross_val_score(forecaster, X, went_up, cv=splits).mean()
    gains.append(100 * (accuracy - always_up))
    print(f"{name:18} {accuracy:.1%}  ({gains[-1]:+.1f} points)")
if max(gains) < 5:
    print("The thesis's gain does not appear: no map is clearly better than always saying up.")
