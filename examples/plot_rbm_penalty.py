"""
What the sparsity penalty does to an RBM
========================================

``lambda_kl`` (λ) is the strength of the penalty that moves each hidden unit's mean
activation towards ``rho``. Without it, about half of the units are on for each digit.
As λ grows, few units stay on, and each responds mostly to one or two kinds of digit. A
small λ gives much of that sparsity at no cost in likelihood, while a large one makes
the model of the data worse.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from sksparse_dnn import SparseRBMTransformer

X, y = load_digits(return_X_y=True)
train, test, _, digits = train_test_split(1.0 * (X > 7), y, random_state=0)
strengths = [0, 0.01, 0.1, 1, 10]

figure = plt.figure(figsize=(11, 5.5), layout="constrained")
top, bottom = figure.subfigures(2)
activations, likelihoods = [], []
for ax, strength in zip(
    top.subplots(1, len(strengths), sharey=True), strengths, strict=True
):
    rbm = SparseRBMTransformer(64, rho=0.05, lambda_kl=strength, random_state=0).fit(
        train
    )
    hidden = rbm.transform(test)
    activations.append(hidden.mean())
    likelihoods.append(rbm.log_likelihood(test, n_steps=500).mean())
    favourites = np.argmax(
        [hidden[digits == d].mean(axis=0) for d in range(10)], axis=0
    )
    ordered = hidden[np.argsort(digits)][:, np.argsort(favourites)]
    image = ax.imshow(ordered, vmin=0, vmax=1, cmap="Greys", aspect="auto")
    ax.set(
        title=f"λ = {strength}", xlabel="Hidden unit", ylabel="Test images, by digit"
    )
    ax.label_outer()
top.colorbar(image, ax=ax, label="Activation")

labels, (left, right) = [str(strength) for strength in strengths], bottom.subplots(1, 2)
left.plot(labels, activations, "o-")
left.axhline(0.05, color="grey", linestyle="--", label="rho")
left.set(xlabel="λ", ylabel="Mean activation", ylim=0)
left.legend()
right.plot(labels, likelihoods, "o-")
right.set(xlabel="λ", ylabel="Test log-likelihood, nats")
plt.show()
