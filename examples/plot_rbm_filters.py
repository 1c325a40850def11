"""
Sparse RBM filters beside BernoulliRBM's
========================================

Two restricted Boltzmann machines (RBMs) learn from the same handwritten digits. The top
row shows each hidden unit's weights as an image, which is called its filter. The bottom
row shows how strongly the units are activated by the digits. Far more of the sparse
RBM's activations are near zero.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_digits
from sklearn.neural_network import BernoulliRBM

from sksparse_dnn import SparseRBMTransformer
from sksparse_dnn.inspection import FiltersDisplay

X = load_digits().data / 16
machines = [
    BernoulliRBM(36, learning_rate=0.05, n_iter=40, random_state=0),
    SparseRBMTransformer(
        36, rho=0.05, lambda_kl=1, max_iter=40, learning_rate_init=0.02, random_state=0
    ),
]

_, axes = plt.subplots(
    2, 2, figsize=(9, 6.5), height_ratios=[2, 1], sharey="row", layout="constrained"
)
for (top, bottom), machine in zip(axes.T, machines, strict=True):
    activations = machine.fit_transform(X)
    FiltersDisplay(machine.components_).plot(top, colorbar=machine is machines[-1])
    top.set_title(type(machine).__name__)
    bottom.hist(activations.ravel(), bins=20, range=(0, 1))
    bottom.set(xlabel="Activation of a unit for a digit", ylabel="Count")
plt.show()
