"""
Samples, missing values and anomalies with an RBM
=================================================

One fitted :class:`~sksparse_dnn.SparseRBMTransformer` can draw new rows, fill in
missing values and find unusual rows. Here it learns a table of customers in which the
fee depends on the plan and on the months of membership.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from sksparse_dnn import SparseRBMTransformer

rng = np.random.default_rng(0)
plan, months = rng.choice(3, 6000, p=[0.5, 0.3, 0.2]), rng.integers(0, 73, 6000)
fee = np.array([30, 60, 110])[plan] * (1 - months / 200) + rng.normal(0, 3, 6000)
customers = pd.DataFrame(
    {
        "plan": pd.Categorical.from_codes(plan, ["basic", "plus", "family"]),
        "months": months,
        "fee": fee,
    }
)
train, test = customers[:5500], customers[5500:]
rbm = SparseRBMTransformer(random_state=0).fit(train)

# %%
# Samples come back as a DataFrame, with the columns and dtypes of the training data.
# They follow its trends, but are more spread out.
samples = rbm.sample(500)
print(samples.head())

# %%
# ``impute`` estimates a missing fee from the rest of its row, and ``score_samples`` is
# low for a row whose values don't belong together. Ten customers are given the fee of
# another plan, which lies well within the range of the column.
imputed = rbm.impute(test.assign(fee=np.nan))

mistaken = test.copy()
wrong = mistaken.index[mistaken["plan"] == "family"][:10]
mistaken.loc[wrong, "fee"] *= 60 / 110
lowest = mistaken.iloc[np.argsort(rbm.score_samples(mistaken))[:10]]

tables = {
    "Test rows": test,
    "Samples": samples,
    "Imputed fees": imputed,
    "The ten lowest scores, circled": mistaken,
}
_, axes = plt.subplots(
    2, 2, figsize=(9, 7), sharex=True, sharey=True, layout="constrained"
)
for ax, (title, table) in zip(axes.flat, tables.items(), strict=True):
    for name, rows in table.groupby("plan", observed=False):
        ax.scatter(rows["months"], rows["fee"], s=8, label=name)
    ax.set(title=title, xlabel="Months", ylabel="Fee", ylim=(0, 120))
    ax.label_outer()
axes[0, 0].legend(ncols=3, loc="lower left", fontsize="small")
axes[1, 1].scatter(
    lowest["months"], lowest["fee"], s=90, facecolor="none", edgecolor="k"
)
plt.show()
