"""
Regression
==========

In Friedman's first regression problem, the target is a nonlinear function of five
columns, and the other columns are noise. The network's predictions lie closer to the
true values than those of a linear model, and its importances single out the five
columns that matter.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import make_friedman1
from sklearn.linear_model import RidgeCV
from sklearn.metrics import PredictionErrorDisplay
from sklearn.model_selection import train_test_split

from sksparse_dnn import SRSDNNRegressor

X, y = make_friedman1(2000, n_features=10, noise=0.5, random_state=0)
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
network = SRSDNNRegressor(random_state=0)

_, axes = plt.subplots(1, 3, figsize=(11, 3.8), layout="constrained")
for ax, model in zip(axes[:2], [RidgeCV(), network], strict=True):
    model.fit(X_train, y_train)
    PredictionErrorDisplay.from_estimator(
        model,
        X_test,
        y_test,
        kind="actual_vs_predicted",
        scatter_kwargs={"s": 8},
        ax=ax,
    )
    ax.set_title(f"{type(model).__name__}: R² = {model.score(X_test, y_test):.2f}")

importances = network.feature_importances_
axes[2].bar(range(5), importances[:5], label="In the function")
axes[2].bar(range(5, 10), importances[5:], label="Noise", color="0.7")
axes[2].set(xlabel="Column", ylabel="Importance", xticks=range(10))
axes[2].legend()
plt.show()
