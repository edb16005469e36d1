"""
Words in unspaced text, and repeats in a genome
===============================================

HHMMTopologyEstimator is given raw strings and nothing else. The text is a page of Python's own
documentation with everything but the letters removed. The long motifs of the human locus are
pieces of the Alu element, which the assembly marks as repeats by writing them in lower case.
"""

import re
from pydoc_data.topics import topics

import matplotlib.pyplot as plt

from sklearn_ssom import HHMMTopologyEstimator
from sklearn_ssom.datasets import load_genomes
from sklearn_ssom.plot import HierarchyDisplay, SegmentationDisplay

words = re.findall("[a-z]+", topics["execmodel"].lower())
text = "".join(words)[:3000]
model = HHMMTopologyEstimator(max_submodels=50, random_state=0).fit([text])
motifs = {"".join(motif) for level in model.motifs_ for motif in level}
print(
    f"{len(text):,} letters: {len(motifs)} motifs in {model.n_levels_} levels; "
    f"{len(motifs & set(words))} are words of the text"
)
HierarchyDisplay.from_estimator(model, max_rows=14)

# %%
# Segment the letters that follow, which the model has not seen.
unseen = "".join(words)[3000:3240]
SegmentationDisplay.from_estimator(model, [unseen[k : k + 80] for k in range(0, 240, 80)])
plt.show()

# %%
# The estimator folds case, so it cannot see the assembly's marks.
loci, organisms = load_genomes(window=None)
locus = loci[organisms.tolist().index("human")]
model = HHMMTopologyEstimator(max_submodels=25, max_search_symbols=20_000, random_state=0)
(found,) = model.fit([locus]).segment([locus])
print(f"Human, {len(locus):,} bases, {sum(map(str.islower, locus)) / len(locus):.0%} marked")
for node in model.tree_:
    own = found[(found["level"] == node["level"]) & (found["motif"] == node["index"])]
    covered = "".join(locus[start:stop] for start, stop in own[["start", "stop"]])
    marked = sum(map(str.islower, covered)) / max(len(covered), 1)
    motif = "".join(node["motif"])
    print(f"{len(own):5} copies of {len(motif):3} bases, {marked:4.0%} marked: {motif[:50]}")
