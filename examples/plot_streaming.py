"""
Learning from a stream
======================

``partial_fit`` takes the rows one batch at a time, so they never have to be in memory
together. The first batch is also used to set up the preprocessing and to pre-train.
Here the class is the exclusive or (XOR) of some columns' signs. The network learns this
rule as the batches arrive, while a linear model can't.
"""

import matplotlib.pyplot as plt
from sklearn.linear_model import SGDClassifier
from sklearn.utils import gen_batches

from sksparse_dnn import SRSDNNClassifier
from sksparse_dnn.datasets import make_known_inputs

X, y, _ = make_known_inputs(32_000, 20, rule="xor", random_state=0)
X_test, y_test, X, y = X[:2000], y[:2000], X[2000:], y[2000:]
batches = list(gen_batches(len(X), 1000))

_, ax = plt.subplots(layout="constrained")
for model, marker in [
    (SRSDNNClassifier((64, 32), random_state=0), "o"),
    (SGDClassifier(random_state=0), "s"),
]:
    scores = []
    for batch in batches:
        model.partial_fit(X[batch], y[batch], classes=[0, 1])
        scores.append(model.score(X_test, y_test))
    rows_seen = [batch.stop for batch in batches]
    ax.plot(rows_seen, scores, marker=marker, label=type(model).__name__)
ax.set(xlabel="Rows seen", ylabel="Test accuracy")
ax.legend()
plt.show()
