"""
N-grams that move together
==========================

``SequenceClusterer`` finds the groups in a set of sequences. Within each group, ``CausalSOM`` then
finds which n-gram frequencies rise and fall together from one sequence to the next.

The sequences are simulated visits to a shop. Each visitor has a hidden eagerness, which drives two
habits at once, and the two kinds of visitor differ in which habits those are. The other habits vary
just as much, but each on its own.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from sklearn_ssom import CausalSOM, SequenceClusterer
from sklearn_ssom.plot import RegimeDisplay
from sklearn_ssom.preprocessing import FrequencyVectorizer

HABITS = [("search", "view"), ("cart", "pay"), ("help", "chat"), ("review", "share")]
# For each kind of visitor: the chance of moving between two idle pages, and the linked habits.
KINDS = {"buyers": (0.1, [0, 1]), "talkers": (0.9, [2, 3])}
rng = np.random.default_rng(0)


def visit(restlessness, linked):
    rates = rng.uniform(0.005, 0.06, len(HABITS))
    rates[linked] = rates[linked[0]]
    choices = rng.choice(len(HABITS) + 1, 600, p=[*rates, 1 - rates.sum()])
    pages = np.cumsum(rng.random(len(choices)) < restlessness) % 2
    steps = [[*HABITS, [("home", "list")[page]]][c] for c, page in zip(choices, pages, strict=True)]
    return [event for step in steps for event in step]


kinds = np.repeat(list(KINDS), 300)
visits = [visit(*KINDS[kind]) for kind in kinds]
groups = SequenceClusterer(n_clusters=2, random_state=0).fit_predict(visits)

# %%
# N-grams that share a symbol depend on each other by construction, so keep a set that shares none.
vectorizer = FrequencyVectorizer(ngram_length=2)
frequencies = pd.DataFrame(
    vectorizer.fit_transform(visits).toarray(), columns=vectorizer.get_feature_names_out()
)[[" ".join(habit) for habit in HABITS]]

for group in np.unique(groups):
    members = groups == group
    kind = pd.Series(kinds[members]).mode()[0]
    print(f"Group {group}: {members.sum()} visits, {np.mean(kinds[members] == kind):.0%} {kind}")
    print("  planted:", " ~ ".join(" ".join(HABITS[habit]) for habit in KINDS[kind][1]))
    som = CausalSOM(random_state=0).fit(frequencies[members])
    for regime in som.regimes_:
        print("  found:  ", regime)
    RegimeDisplay.from_estimator(som).ax_.set_title(f"Group {group}")
plt.show()
