"""
Explaining predictions
======================

Customers of a made-up service leave more often if they are new and on a monthly
contract, if they pay more than 80, and as time goes on. Their region doesn't matter.
The displays find each of these in the fitted model.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from sksparse_dnn import SRSDNNClassifier
from sksparse_dnn.inspection import (
    ColumnEffectDisplay,
    ContributionsDisplay,
    UnitsDisplay,
)

rng, n_rows = np.random.default_rng(0), 5000
weeks = rng.integers(100, size=n_rows)
X = pd.DataFrame(
    {
        "months": rng.integers(1, 60, n_rows),
        "contract": rng.choice(["monthly", "one year", "two years"], n_rows),
        "fee": rng.uniform(20, 120, n_rows).round(2),
        "region": rng.choice(["north", "south", "east", "west"], n_rows),
        "surveyed": pd.Timestamp("2023-01-02") + pd.to_timedelta(7 * weeks, "D"),
    }
)
is_new = (X["months"] < 12) & (X["contract"] == "monthly")
log_odds = -3.5 + 4 * is_new + (X["fee"] - 80).clip(0) / 10 + weeks / 50
y = np.where(rng.logistic(size=n_rows) < log_odds, "leaves", "stays")
model = SRSDNNClassifier(random_state=0).fit(X, y)

# %%
# One prediction
# --------------
# The bars lead from the base value, which is the mean prediction for typical rows, to
# the prediction for one new customer.
row = int(np.argmax(is_new & (X["fee"] > 90)))
_ = ContributionsDisplay.from_estimator(model, X, row=row, target="leaves")

# %%
# One column
# ----------
# Each point is the mean prediction if all customers had that value.
_, axes = plt.subplots(1, 3, figsize=(12, 3.5), layout="constrained")
for column, ax in zip(["fee", "surveyed", "contract"], axes, strict=True):
    ColumnEffectDisplay.from_estimator(model, X, column, target="leaves", ax=ax)

# %%
# The hidden units
# ----------------
# Only some units fire for that customer. Each is labelled with the rows on which it
# tends to fire.
UnitsDisplay.from_estimator(model, X, row=row, target="leaves")
plt.show()
