"""
Reading a model
===============

In this made-up data set, four known columns decide the class. Two of them make class 1
more likely, and two make it less likely. The Hinton diagram on the left draws each
weight of the first layer as a square, and the largest belong to those four columns. The
collective weights on the right are the model's mean slope in each column, and they have
the right signs.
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
# Now the class is the exclusive or (XOR) of the columns' signs. Each relevant column
# raises the prediction as often as it lowers it, so its mean slope says little.
# ``feature_importances_`` ignores the direction, and still finds those columns.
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
