"""
Calm and wild days in a share price
===================================

A hidden Markov model gives each day a regime, from the daily returns of the Google share prices
that ship with matplotlib. The regimes are found in hindsight: each day's rests on later days too.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.cbook import get_sample_data

from sklearn_ssom import GaussianHMM
from sklearn_ssom.plot import RecordingDisplay

with get_sample_data("goog.npz") as archive:
    table = archive["price_data"]
prices = pd.Series(table["adj_close"], pd.DatetimeIndex(table["date"], name="date"))
days = pd.DataFrame({"price, $": prices, "return, %": 100 * prices.pct_change()}).dropna()

# %%
# A Series is one recording, and gets a state for each row. States come in no set order, so they
# are named by their spread.
returns = days["return, %"]
model = GaussianHMM(2, random_state=0).fit(returns)
spreads = np.sqrt(model.covars_.ravel())
names = np.where(spreads == spreads.max(), "wild", "calm")
regimes = pd.Series(names[model.predict(returns)], days.index)
for name, spread, stay in zip(names, spreads, model.transmat_.diagonal(), strict=True):
    print(
        f"{name}: {(regimes == name).mean():.0%} of the days, daily spread {spread:.1f}%, "
        f"expected to last {1 / (1 - stay):.0f} trading days"
    )

# %%
# The longest wild spells, on their dates.
spells = pd.DataFrame({"date": days.index, "spell": (regimes != regimes.shift()).cumsum()})
wild = spells[regimes == "wild"].groupby("spell")["date"].agg(["first", "last", "size"])
print(wild.nlargest(5, "size").rename(columns={"size": "days"}).to_string(index=False))

RecordingDisplay.from_path(days, regimes)
plt.show()
