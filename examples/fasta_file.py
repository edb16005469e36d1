"""
From a FASTA file to groups and their models
============================================

Biopython reads the file, and its records go in as they are. The file here is written first, from
the bundled protein domains.
"""

import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from Bio import SeqIO

from sklearn_ssom import SequenceClusterer
from sklearn_ssom.datasets import load_proteins
from sklearn_ssom.plot import HMMDisplay, StatePathDisplay

domains, families = load_proteins()
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "domains.fasta")
    path.write_text("".join(f">domain_{row}\n{text}\n" for row, text in enumerate(domains)))
    with path.open() as file:
        records = list(SeqIO.parse(file, "fasta"))

model = SequenceClusterer(n_clusters=4, random_state=0).fit(records)
print(pd.crosstab(families, model.labels_, rownames=["Pfam family"], colnames=["cluster"]))

# %%
# The HMM of the largest cluster, and its states along the cluster's most typical members.
rows = model.describe(records)[0].typical
HMMDisplay.from_estimator(model.models_[0])
StatePathDisplay.from_estimator(
    model.models_[0], [records[row] for row in rows], names=[records[row].id for row in rows]
)
plt.show()
