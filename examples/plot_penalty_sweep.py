"""
Searching over the sparsity penalties
=====================================

``lambda_kl`` is the strength of a sparsity penalty in pre-training, and ``tau_l1`` is
that of one in fine-tuning. :class:`~sksparse_dnn.SparsitySearchCV` tries every pair,
and pre-trains only once for each ``lambda_kl`` in each fold. It records the accuracy of
each candidate, and the :ref:`sparsity of its activations <hoyer_sparsity>`. A larger
``tau_l1`` gives sparser activations, and only the largest value costs accuracy.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.pipeline import Pipeline

from sksparse_dnn import SparsitySearchCV, SRSDNNClassifier
from sksparse_dnn.inspection import SearchHeatmapDisplay, SparsityFrontDisplay

network = SRSDNNClassifier((64, 32), n_networks=1, max_iter=20, random_state=0)
search = SparsitySearchCV(
    Pipeline([("pca", PCA(20, random_state=0)), ("network", network)]),
    {"network__lambda_kl": [0.01, 0.1, 1], "network__tau_l1": [0, 0.001, 0.003, 0.01]},
    refit=SparsitySearchCV.sparsest_within_one_se,
    cv=3,
).fit(*load_digits(return_X_y=True))

_, axes = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
SearchHeatmapDisplay.from_estimator(search, ax=axes[0])
SearchHeatmapDisplay.from_estimator(search, metric="sparsity", ax=axes[1])

# %%
# The Pareto front joins the candidates that no other beats in both accuracy and
# sparsity. The search chose the sparsest candidate whose accuracy is within one
# standard error of the best.
SparsityFrontDisplay.from_estimator(search)
plt.show()
