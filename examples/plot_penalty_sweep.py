"""
A λ × τ sweep in a Pipeline
===========================

λ weighs a sparsity penalty in pre-training, and τ in fine-tuning.
:class:`~sksparse_dnn.SparsitySearchCV` pre-trains once per λ in each fold, and records
the sparsity of every candidate beside its score. Over this grid, a larger τ gives
sparser responses while the accuracy changes little.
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
# The front shows the trade. The search chose the sparsest candidate whose score is
# within a standard error of the best.
SparsityFrontDisplay.from_estimator(search)
plt.show()
