"""
Reading a model
===============

The class depends on a few known columns, which raise and lower it in turn. The largest
weights of the first layer lie on those columns, and the collective weights recover
their signs.
"""

import matplotlib.pyplot as plt
import numpy as np

from sksparse_dnn import SparseSemiAutoencoderClassifier
from sksparse_dnn.datasets import make_known_inputs
from sksparse_dnn.inspection import CollectiveWeightsDisplay, HintonDisplay

X, y, relevant = make_known_inputs(2000, 20, n_relevant=4, random_state=0)
names = [f"x{column}" for column in range(X.shape[1])]
for column, effect in zip(relevant, ["raises", "lowers"] * 2, strict=True):
    names[column] += f" ({effect})"

# Without preprocessing, the first layer has one row of weights per column.
model = SparseSemiAutoencoderClassifier(
    (16,), weight_sparsity=0.8, preprocessing=None, random_state=0
).fit(X, y)

_, axes = plt.subplots(1, 2, figsize=(11, 4.8), layout="constrained")
HintonDisplay.from_estimator(model, feature_names=names, ax=axes[0])
CollectiveWeightsDisplay.from_estimator(model, feature_names=names, ax=axes[1])

# %%
# Under an XOR rule, a column raises the score as often as it lowers it, so its
# collective weight says little. ``feature_importances_`` ignores the direction, and
# still finds the relevant columns.
X, y, relevant = make_known_inputs(2000, 20, rule="xor", random_state=0)
model = SparseSemiAutoencoderClassifier((32,), random_state=0).fit(X, y)
others = np.setdiff1d(np.arange(X.shape[1]), relevant)

_, ax = plt.subplots(figsize=(7, 3.5), layout="constrained")
for columns, label, colour in [(relevant, "Relevant", "C0"), (others, "Noise", "0.7")]:
    ax.bar(columns, model.feature_importances_[columns], label=label, color=colour)
ax.set(xlabel="Column", ylabel="Importance", xticks=range(X.shape[1]))
ax.margins(y=0.2)
ax.legend(ncols=2)
plt.show()
