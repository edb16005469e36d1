"""
Classify series, and see why
============================

Two classes of pulse differ in shape, and every series has its own length and timing. SOINN-DP
warps a new series onto a template; the fuzzy classifier shows where it leaves an envelope.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.model_selection import train_test_split

from sklearn_ssom import FuzzyEnvelopeClassifier, SOINNDPClassifier
from sklearn_ssom.plot import AlignmentDisplay, EnvelopeDisplay

rng = np.random.default_rng(0)


def pulse(kind):
    time = np.linspace(-3, 3, rng.integers(60, 100)) + rng.normal(scale=0.3)
    shape = np.exp(-(time**2)) * (1 if kind == "single" else 2.7 * time**2)
    return shape + rng.normal(scale=0.1, size=len(time))


y = ["single", "double"] * 60
X = [pulse(kind) for kind in y]
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)

# %%
# Both classifiers take the list as it is.
warper = SOINNDPClassifier(random_state=0).fit(X_train, y_train)
fuzzy = FuzzyEnvelopeClassifier(random_state=0).fit(X_train, y_train)
print(f"SOINN-DP: {warper.score(X_test, y_test):.0%}, fuzzy: {fuzzy.score(X_test, y_test):.0%}")

# %%
# An alignment pairs each timestep with a state of the best template.
(alignment,) = warper.align(X_test[:1])
template = warper.templates_[alignment.template]
timesteps, states = alignment.path.T
misfit = np.abs(X_test[0][timesteps] - template.mean[states, 0]).mean()
print(f"A {warper.classes_[template.class_index]} template fits within {misfit:.2f} on average")
AlignmentDisplay.from_estimator(warper, X_test)

# %%
# A membership of 1 marks a timestep outside a class's nearest envelope.
for label, memberships in zip(fuzzy.classes_, fuzzy.memberships(X_test[:1])[0], strict=True):
    print(f"Outside the {label} envelope at timesteps {np.flatnonzero(memberships == 1)}")
EnvelopeDisplay.from_estimator(fuzzy, X_test)
plt.show()
