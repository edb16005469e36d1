"""
A globe of animals
==================

Sixteen animals, each described by what is true of it, are laid out on a sphere. Birds and
four-legged animals settle on opposite sides, with a ridge of the U-matrix between them.
"""

import matplotlib.pyplot as plt
from sklearn.preprocessing import MultiLabelBinarizer

from sklearn_ssom import SphericalSOM
from sklearn_ssom.plot import MapDisplay

BIRD, BEAST = "two-legs feathers beak", "four-legs fur teeth"
ANIMALS = {
    "dove": f"{BIRD} small flies eats-plants",
    "hen": f"{BIRD} small farmed eats-plants",
    "duck": f"{BIRD} small flies swims farmed",
    "goose": f"{BIRD} medium flies swims eats-plants",
    "owl": f"{BIRD} small flies hunts nocturnal",
    "hawk": f"{BIRD} small flies hunts",
    "eagle": f"{BIRD} medium flies hunts",
    "cat": f"{BEAST} small hunts nocturnal",
    "fox": f"{BEAST} medium hunts nocturnal",
    "dog": f"{BEAST} medium runs",
    "wolf": f"{BEAST} medium hunts runs",
    "tiger": f"{BEAST} large hunts runs swims",
    "lion": f"{BEAST} large hunts runs mane",
    "horse": f"{BEAST} large hooves runs mane eats-plants farmed",
    "zebra": f"{BEAST} large hooves runs mane eats-plants",
    "cow": f"{BEAST} large hooves eats-plants farmed",
}
X = MultiLabelBinarizer().fit_transform(traits.split() for traits in ANIMALS.values())
som = SphericalSOM(n_nodes=642, radius=2.0, n_epochs=30, random_state=0).fit(X)

kinds = ["bird" if BIRD in traits else "four-legged" for traits in ANIMALS.values()]
MapDisplay.from_estimator(som, X, kinds, names=list(ANIMALS))
plt.show()
