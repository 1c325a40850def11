"""
Comparison with classical classifiers
=====================================

This example cross-validates the two networks and four classical classifiers on three
small data sets, all with their default settings. Each dot is the accuracy on one fold,
and each bar is the mean. Where the dots of two classifiers overlap, the difference
between their means may be due to chance.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from sksparse_dnn import SparseSemiAutoencoderClassifier, SRSDNNClassifier
from sksparse_dnn.datasets import make_known_inputs

datasets = {
    "Wine": load_wine(return_X_y=True),
    "Breast cancer": load_breast_cancer(return_X_y=True),
    "XOR among noise": make_known_inputs(
        600, 10, n_relevant=2, rule="xor", random_state=0
    )[:2],
}
# The networks scale their input themselves.
classifiers = {
    "SRS-DNN": SRSDNNClassifier(random_state=0),
    "Semi-autoencoder": SparseSemiAutoencoderClassifier(random_state=0),
    "Logistic regression": make_pipeline(StandardScaler(), LogisticRegression()),
    "SVM": make_pipeline(StandardScaler(), SVC()),
    "Nearest neighbours": make_pipeline(StandardScaler(), KNeighborsClassifier()),
    "Random forest": RandomForestClassifier(random_state=0),
}
cv = StratifiedKFold(3, shuffle=True, random_state=0)

_, axes = plt.subplots(1, 3, figsize=(10, 3.5), sharey=True, layout="constrained")
for ax, (title, (X, y)) in zip(axes, datasets.items(), strict=True):
    for name, classifier in classifiers.items():
        scores = cross_val_score(classifier, X, y, cv=cv)
        ax.plot(scores, [name] * len(scores), "o", color="C0", alpha=0.5)
        ax.plot(scores.mean(), name, "k|", markersize=16)
    ax.set(title=title, xlabel="Accuracy")
axes[0].invert_yaxis()
plt.show()
