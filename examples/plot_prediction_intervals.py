"""
Prediction intervals
====================

With ``loss="quantile"``, one regressor predicts several quantiles of the target. The
5% and 95% quantiles bound an interval that should hold 90% of new observations. Here
the noise is skewed and grows from left to right, and the interval follows it.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.model_selection import train_test_split

from sksparse_dnn import SRSDNNRegressor

rng = np.random.default_rng(0)
x = rng.uniform(0, 10, 5000)
y = x * np.sin(x) + (0.3 + x / 4) * rng.gamma(2, size=len(x))
X_train, X_test, y_train, y_test = train_test_split(x[:, None], y, random_state=0)

levels = [0.05, 0.25, 0.5, 0.75, 0.95]
model = SRSDNNRegressor(loss="quantile", quantile=levels, random_state=0)
model.fit(X_train, y_train)

grid = np.linspace(0, 10, 200)
quantiles = model.predict(grid[:, None]).T

_, (left, right) = plt.subplots(
    1, 2, figsize=(10, 4), width_ratios=[3, 2], layout="constrained"
)
left.plot(X_test, y_test, ".", color="0.5", markersize=3, label="Test rows")
left.fill_between(grid, quantiles[0], quantiles[-1], alpha=0.3, label="90% interval")
left.plot(grid, quantiles[2], label="Median")
left.set(xlabel="x", ylabel="y")
left.legend()

# A quantile is calibrated if the share of test rows below it equals its level.
shares = np.mean(y_test[:, None] <= model.predict(X_test), axis=0)
right.plot([0, 1], [0, 1], "--", color="0.5", label="Perfect calibration")
right.plot(levels, shares, "o", label="The model")
right.set(xlabel="Quantile level", ylabel="Share of test rows below the quantile")
right.legend()
plt.show()
