"""
Learning from few labels
========================

Rows without labels can be passed to ``fit`` as ``X_unlabeled``. The network pre-trains
on them, and later learns to keep its prediction for each of them the same when the row
is moved a little. The plot shows the accuracy on handwritten digits with and without
the unlabelled rows. Each faint point is one random choice of the labelled rows.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from sksparse_dnn import SRSDNNClassifier

X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
sizes, seeds = [60, 120, 240], [0, 1]

_, ax = plt.subplots(layout="constrained")
for uses_unlabeled, label, style in [
    (True, "With X_unlabeled", "C0o"),
    (False, "Labelled rows alone", "C1s"),
]:
    scores = np.empty((len(sizes), len(seeds)))
    for row, seed in np.ndindex(scores.shape):
        X_few, X_rest, y_few, _ = train_test_split(
            X, y, train_size=sizes[row], stratify=y, random_state=seed
        )
        model = SRSDNNClassifier((64,), n_networks=4, random_state=seed)
        model.fit(X_few, y_few, X_unlabeled=X_rest if uses_unlabeled else None)
        scores[row, seed] = model.score(X_test, y_test)
    ax.plot(sizes, scores, style, alpha=0.3)
    ax.plot(sizes, scores.mean(axis=1), f"{style}-", label=label)
ax.set(xlabel="Labelled rows", ylabel="Test accuracy", xticks=sizes)
ax.legend()
plt.show()
