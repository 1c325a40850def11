"""
Soft pruning, step by step
==========================

The semi-autoencoder is pre-trained in steps. Between the steps, it removes its least
important weights and shrinks those that are next in line. The plot shows each layer's
selectivity, which is 0 if all its weights have the same size, and 1 if only one of them
is nonzero.
"""

import matplotlib.pyplot as plt
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer

from sksparse_dnn import SparseSemiAutoencoderClassifier
from sksparse_dnn.inspection import HintonDisplay

data = load_breast_cancer()
X = (data.data - data.data.mean(axis=0)) / data.data.std(axis=0)
# Without preprocessing, the first layer has one row of weights per column.
pruned = SparseSemiAutoencoderClassifier(
    (16, 16),
    pruning_steps=8,
    weight_sparsity=0.8,
    pretrain_iter=10,
    preprocessing=None,
    n_networks=1,
    random_state=0,
).fit(X, data.target)

_, ax = plt.subplots(layout="constrained")
for layer, curve in enumerate(pruned.selectivity_curve_):
    steps = range(1, len(curve) + 1)
    ax.plot(steps, curve, marker="os"[layer], label=f"Hidden layer {layer + 1}")
ax.set(xlabel="Step", ylabel="Selectivity of the weights")
ax.legend()

# %%
# The pruned weights are still exactly zero after fine-tuning. A Hinton diagram draws
# each weight of the first layer as a square, so they appear as gaps.
unpruned = (
    clone(pruned).set_params(pruning_steps=1, weight_sparsity=0).fit(X, data.target)
)

_, axes = plt.subplots(1, 2, figsize=(11, 6), sharey=True, layout="constrained")
for ax, model, title in zip(
    axes, [unpruned, pruned], ["Unpruned", "Pruned"], strict=True
):
    HintonDisplay.from_estimator(model, feature_names=data.feature_names, ax=ax)
    ax.set_title(title)
plt.show()
