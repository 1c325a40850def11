"""
Information across layers
=========================

In a deep and narrow network, each layer sees only what the layer below has kept, so
information about the input fades with depth. With ``input_enhancement="concatenate"``,
every hidden layer also reads the input itself. The plot shows how well the input can be
recovered from each layer after fine-tuning. It fades in both networks, but the top
layers keep more of it with input enhancement.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from sksparse_dnn import SparseSemiAutoencoderClassifier
from sksparse_dnn.inspection import InputInformationDisplay

X_train, X_test, y_train, _ = train_test_split(
    *load_digits(return_X_y=True), random_state=0
)

_, ax = plt.subplots(layout="constrained")
for enhancement in ["concatenate", None]:
    model = SparseSemiAutoencoderClassifier(
        (16,) * 10,
        activation="tanh",
        input_enhancement=enhancement,
        pruning_steps=1,
        weight_sparsity=0,
        pretrain_iter=15,
        pretrain_learning_rate=0.01,
        learning_rate_init=0.003,
        max_iter=30,
        dropout=0,
        n_networks=1,
        random_state=0,
    ).fit(X_train, y_train)
    name = f"input_enhancement={enhancement!r}"
    InputInformationDisplay.from_estimator(model, X_test, name=name, ax=ax)
plt.show()
