"""
Sparsity that survives fine-tuning
==================================

Two networks start from the same pre-trained layers, whose activations are sparse.
Ordinary fine-tuning undoes part of that sparsity. SRS-DNN keeps the sparsity penalties
on while it fine-tunes, so both of its layers stay sparser. The bars show
:ref:`Hoyer's sparsity <hoyer_sparsity>`, which is 0 if all the units are equally active
for a row, and 1 if only one is active.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from sksparse_dnn import SRSDNNClassifier
from sksparse_dnn.inspection import ResponseSparsityDisplay

X_train, X_test, y_train, y_test = train_test_split(
    *load_digits(return_X_y=True), random_state=0
)

_, axes = plt.subplots(1, 2, figsize=(9, 4), sharey=True, layout="constrained")
for ax, name, tau in zip(
    axes, ["Plain fine-tuning", "SRS-DNN"], [0, 0.005], strict=True
):
    model = SRSDNNClassifier(
        (100, 50),
        activation="logistic",
        rho=0.02,
        lambda_kl=1,
        tau_kl=tau,
        tau_l1=tau,
        pretrain_iter=60,
        pretrain_learning_rate=0.03,
        n_networks=1,
        random_state=0,
    ).fit(X_train, y_train)
    ResponseSparsityDisplay.from_estimator(model, ax=ax)
    ax.set_title(f"{name}: test accuracy {model.score(X_test, y_test):.1%}")
plt.show()
