"""The networks' parameters and attributes, each described once.

The entries are numpydoc's, without the defaults. One that starts with a tag in brackets
is only for the classes that have this tag.
"""

import re
from collections.abc import Callable
from inspect import cleandoc, signature

import numpy as np

_PARAMETERS = """
hidden_layer_sizes : sequence of int or "auto"
    The number of units in each hidden layer. "auto" gives two layers, whose sizes
    depend on the shape of the data and differ among the networks.
[srs_dnn] activation : {"relu", "logistic", "tanh"}
    The activation function of the hidden layers. The paper uses "logistic".
[autoencoder] activation : {"relu", "logistic", "tanh"}
    The activation function of the hidden layers. The paper uses "tanh".
[autoencoder] input_enhancement : {"concatenate", "reconstruct"} or None
    How the upper hidden layers get information about the input. With "concatenate",
    each receives the input in addition to the layer below, and is pre-trained to
    reconstruct the input. With "reconstruct", each receives only the layer below,
    but is still pre-trained to reconstruct the input. None gives an ordinary
    stacked autoencoder, in which each layer reconstructs the one below.
[autoencoder] pruning_steps : int
    The number of steps in which each layer is pre-trained (the paper's N). The
    weights are soft-pruned between the steps, so 1 turns soft pruning off.
[srs_dnn] rho : float or "auto"
    ρ, the mean activation that the KL penalty aims at for each hidden unit. "auto"
    is 0.05 for up to 288 hidden units in all, and smaller for wider networks.
[autoencoder] rho : float
    ρ, the mean activation that the Kullback–Leibler (KL) penalty aims at for each
    hidden unit. It has no effect if ``lambda_kl`` is 0.
[srs_dnn] lambda_decay : float
    λ1, the strength of the L2 penalty on the weights in pre-training.
lambda_kl : float
    λ2, the strength of the KL penalty in pre-training.
lambda_l1 : float
    λ3, the strength of the L1 penalty in pre-training.
[srs_dnn] tau_kl : float or "auto"
    τ1, the strength of the KL penalty in fine-tuning. "auto" is 2e-3 for up to 288
    hidden units in all, and smaller for wider networks.
[srs_dnn] tau_l1 : float or "auto"
    τ2, the strength of the L1 penalty in fine-tuning. "auto" is 5e-4 for up to 288
    hidden units in all, and smaller for wider networks. Values from about 0.03 can
    make ReLU units inactive for every row.
l1_target : {"responses", "weights"}
    Whether the L1 penalty acts on the hidden activations ("responses") or on the
    weights. On the weights, it can make them exactly zero.
[srs_dnn] visible_units : {"auto", "bernoulli", "gaussian"}
    How the first RBM models numeric columns. Preprocessing maps them to [0, 1] for
    Bernoulli units, which leaves them without lookup tables, and standardises them
    for Gaussian units. "auto" chooses Bernoulli units only without preprocessing,
    for an X within [0, 1].
[srs_dnn] cd_steps : int
    The number of Gibbs sampling steps in each update of an RBM, which is the k of
    contrastive divergence (CD-k).
[srs_dnn] persistent : bool
    Whether the Gibbs chains of pre-training continue from one update to the next
    (True) or start again at the training rows (False).
[srs_dnn] weight_sparsity : float
    The fraction of the hidden layers' weights that are exactly zero after training.
    The least useful weights are pruned gradually during fine-tuning.
[autoencoder] weight_sparsity : float
    The fraction of the hidden layers' weights that are exactly zero after training.
    With 0, soft pruning only shrinks weights, as in the paper.
max_features : int
    The largest number of columns of X that the model may use. A categorical column
    or a date counts as one column. The columns are chosen before training, by a few
    short fits that each drop the least important ones, and ``support_`` marks the
    result. The choice is made without the rows on which early stopping
    validates. None keeps all columns.
[srs_dnn] pretrain_iter : int or "auto"
    The number of epochs of pre-training for each layer. 0 skips pre-training. On
    large data, "auto" also pre-trains on only a sample of the rows.
[autoencoder] pretrain_iter : int or "auto"
    The number of epochs of pre-training for each layer and step (the paper's T). 0
    skips pre-training. On large data, "auto" also pre-trains on only a sample of
    the rows.
pretrain_learning_rate : float or "auto"
    The highest learning rate of the schedule in pre-training.
pretrained : estimator
    A fitted estimator of this package. Its preprocessing is reused, and its hidden
    layers become the lowest layers instead of being pre-trained. The networks take
    those of its networks in turn, with their sizes. Wrap it in
    :class:`~sklearn.frozen.FrozenEstimator` so that it stays fitted through
    ``clone``.
[classifier] loss : {"log_loss", "squared_error"}
    The loss of fine-tuning. "log_loss" is the cross-entropy, and "squared_error" is
    half the squared error of logistic output units.
[regressor] loss : str
    The loss of fine-tuning. "squared_error" estimates the mean of y, and
    "absolute_error" its median. "poisson" estimates the mean of non-negative counts
    or rates. "quantile" estimates the quantiles given in ``quantile``. If there is
    a validation set, each quantile is shifted after training so that the right
    fraction of that set lies below it.
[regressor] quantile : float or list of float
    The quantile or quantiles to predict if ``loss="quantile"``, each between 0 and
    1. For example, ``[0.05, 0.95]`` gives a 90% prediction interval. A list
    requires a single target.
[classifier] class_weight : dict or "balanced"
    The weight of each class in the loss of fine-tuning. "balanced" makes the
    weights inversely proportional to the class frequencies. With None, all classes
    have the same weight.
solver : {"auto", "muon", "adam", "sgd"}
    The optimiser. "muon" trains the hidden layers' matrices by Muon, and the rest
    by Adam. "sgd" is stochastic gradient descent with momentum. "auto" is Muon for
    most networks of the ensemble. It is Adam on very wide layers or few rows, or if
    you give ``learning_rate_init``, a number for ``alpha``, a constant schedule,
    ``l1_target="weights"`` or ``preprocessing=None``. Pre-training uses Adam in
    place of Muon.
learning_rate_init : float or "auto"
    The highest learning rate of the schedule in fine-tuning. If training diverges,
    ``fit`` raises a ValueError.
learning_rate : {"cosine", "constant"}
    The schedule of the learning rate. "cosine" rises briefly and then falls to 0.
    In ``partial_fit`` it falls ever more slowly and never reaches 0.
momentum : float
    The momentum of SGD, or the decay rate of Adam's first moment.
batch_size : int or "auto"
    The largest number of rows in a batch.
max_iter : int or "auto"
    The largest number of epochs (passes over the training rows) of fine-tuning.
    With ``X_unlabeled``, self-training may run as many again.
dropout : float, pair of float or "auto"
    The dropout rate of the hidden layers in fine-tuning. A pair gives the rate of
    the input and that of the hidden layers. "auto" uses dropout only on many rows
    of many columns that resemble each other, such as pixels.
alpha : float or "auto"
    The strength of weight decay in fine-tuning. As in AdamW, it is multiplied by
    the learning rate. "auto" is 0.1, except under Muon, where it differs among the
    networks and is stronger on few rows.
n_networks : int or "auto"
    The number of networks in the ensemble. Their predictions are averaged. Each has
    its own values for the parameters that are left at "auto", so more networks
    means more kinds of network. "auto" is 8, and fewer on very large data.
early_stopping : bool or "auto"
    Whether each network measures its epochs on a validation set, which it does not
    train on, and keeps its best one. If False, each network trains on all rows for
    ``max_iter`` epochs. "auto" turns it on from 30 rows. It is never used in
    ``partial_fit``.
validation : float, cross-validation splitter or list of splits
    The fraction of the rows that each network sets aside as its validation set.
    Different networks set aside different rows. A splitter or a list gives each
    network one of its splits. It is ignored if ``fit`` is given ``X_val``.
n_iter_no_change : int or "auto"
    Early stopping ends a network's training after this many epochs without an
    improvement on its validation set.
preprocessing : "auto" or None
    "auto" scales numeric columns, gives them and the categorical ones a learned
    lookup table each, reads dates and numbers that are stored as text, and adds
    indicators for missing values. With None, X is used as it is and must hold
    finite numbers.
categorical_features : array-like of str, int or bool
    The names, the positions or a boolean mask of the columns to treat as
    categorical. Columns of a categorical dtype, and text that does not hold numbers
    or dates, are categorical without being listed.
memory : str or joblib.Memory
    A directory or a ``joblib.Memory`` in which to cache the pre-trained layers. It
    is used only if ``random_state`` is an integer.
n_jobs : int
    The number of networks that are trained at once, through joblib and by default
    on threads. None uses as many threads as scikit-learn's OpenMP code would, which
    is usually all cores, or all workers of a backend that you have chosen. The
    fitted ensemble does not depend on this number.
warm_start : bool
    Whether ``fit`` continues from the fitted model, for up to ``max_iter`` more
    epochs. With early stopping and unchanged penalties, the fitted model is kept if
    no new epoch improves on it.
random_state : int, RandomState instance or None
    Controls the initial weights, the validation sets, the order of the rows and all
    other randomness in training. Pass an integer for reproducible results.
verbose : int
    If positive, show a progress bar for each stage of training, with the loss and
    the sparsity.
"""

_ATTRIBUTES = """
[classifier] classes_ : ndarray of shape (n_classes,)
    The class labels. For a multilabel y, these are its column numbers.
[srs_dnn] coefs_ : list of ndarray of shape (n_inputs, n_units)
    The weights of the first network of the ensemble, read-only and by layer. They
    include the scale that training learns for each input.
[autoencoder] coefs_ : list of ndarray of shape (n_inputs, n_units)
    The weights of the first network of the ensemble, read-only and by layer. They
    include the scale that training learns for each input. If
    ``input_enhancement="concatenate"``, the rows of an upper hidden layer are the
    units of the layer below, followed by the inputs.
intercepts_ : list of ndarray of shape (n_units,)
    The biases of the first network of the ensemble, as a read-only array per layer.
[classifier] collective_weights_ : ndarray of shape (n_features, n_outputs)
    The effect of each column on each class, comparable to the coefficients of a
    linear model. It is the change in the class's log-probability, relative to the
    mean over the classes, per standard deviation of the column, averaged over the
    networks and a sample of the training rows. For a multilabel y or
    ``loss="squared_error"``, it is the change in the log-odds. A categorical column
    is represented by the indicator of its most frequent category. The
    deviation is a robust one, which outliers don't inflate.
[regressor] collective_weights_ : ndarray of shape (n_features, n_outputs)
    The effect of each column on each output, comparable to the coefficients of a
    linear model. It is the change in the prediction (in its logarithm if
    ``loss="poisson"``) per standard deviation of the column, averaged over the
    networks and a sample of the training rows. A categorical column is represented
    by the indicator of its most frequent category. The
    deviation is a robust one, which outliers don't inflate.
support_ : ndarray of shape (n_features,)
    A boolean mask of the columns of X that the model uses. All are True unless
    ``max_features`` is set, here or in ``pretrained``.
feature_kinds_ : ndarray of shape (n_features,)
    How each column of X is interpreted, such as "number", "category" or "date".
feature_importances_ : ndarray of shape (n_features,)
    The mean absolute effect of each column on the outputs, normalised to sum to 1.
    An effect counts in full even if its sign differs between rows. Columns that are
    linear combinations of each other share their importance.
feature_importances_std_ : ndarray of shape (n_features,)
    The standard deviation of the importances across the networks.
pretrained_sparsity_ : ndarray of shape (n_hidden_layers,)
    Hoyer's sparsity of each hidden layer's activations after pre-training, in the
    first network. It is 0 if all units are equally active for a row and 1 if only
    one is active; see :func:`~sksparse_dnn.metrics.hoyer_sparsity`. The array is
    empty without pre-training.
response_sparsity_ : ndarray of shape (n_hidden_layers,)
    Hoyer's sparsity of the same activations in the fitted model.
[autoencoder] selectivity_curve_ : ndarray of shape (n_hidden_layers, pruning_steps)
    The selectivity of each hidden layer's weights after each step of pre-training,
    in the first network. It is 0 if all weights have the same size and 1 if only
    one is not zero; see :func:`~sksparse_dnn.metrics.weight_selectivity`. The array
    is empty without pre-training.
loss_curve_ : list of float
    The training loss of each epoch of fine-tuning and then of any self-training. It
    is averaged over the networks and excludes the penalties.
[classifier] validation_loss_curve_ : list of float
    The Brier score of each epoch on the validation set, which early stopping
    minimises. This is the squared difference between the predicted probabilities
    and the one-hot labels, summed over the classes and averaged over the rows. The
    list is empty without a validation set.
[regressor] validation_loss_curve_ : list of float
    The error of each epoch on the validation set, which early stopping minimises.
    It is measured on the scaled targets, as the pinball loss for "quantile" and
    "absolute_error" and otherwise as the squared error. The list is empty
    without a validation set.
[classifier] validation_scores_ : list of float
    The accuracy of each epoch on the validation set, with the sample and class
    weights applied. Each network is scored alone on its own validation rows, and
    the results are pooled. The list is empty without a validation set.
[regressor] validation_scores_ : list of float
    The R² of each epoch on the validation set. Each network is scored alone on its
    own validation rows, and the results are pooled. The list is empty without a
    validation set.
best_iter_ : int
    The epoch at which ``validation_loss_curve_`` is lowest, counting from 1, or the
    last one without early stopping. Each network keeps its own best epoch, and once
    it has finished, the curves repeat that epoch's values for it.
n_outputs_ : int
    The number of output units.
settings_ : dict
    The value that the first network had for each parameter that may be "auto". It
    describes pre-training and fine-tuning; self-training chooses its own "auto"
    values.
member_settings_ : list of dict
    The same values for each network, with those of its lookup tables.
n_iter_ : int
    The greatest number of epochs of fine-tuning and self-training that a network
    ran, including those of earlier calls that this one continued.
n_features_in_ : int
    The number of columns of X seen during ``fit``.
feature_names_in_ : ndarray of shape (n_features,)
    The names of those columns. It is defined only if they are all strings.
encoded_feature_names_ : ndarray of shape (n_encoded,)
    The name of each input that preprocessing makes from X, which is a row of
    ``coefs_[0]``.
"""

_ENTRY = re.compile(r"^(?:\[(\w+)\] )?(\w+) : (.+)\n((?: .+\n)+)", re.MULTILINE)


def documented[T: type](*tags: str) -> Callable[[T], T]:
    """Return a decorator that adds both sections to a docstring, before "See Also"."""

    def entries(section: str) -> dict[str, tuple[str, str]]:
        return {
            name: (values, description)
            for tag, name, values, description in _ENTRY.findall(section)
            if not tag or tag in tags
        }

    def complete(estimator: T) -> T:
        # python -OO drops docstrings.
        if estimator.__doc__ is None:
            return estimator
        parameters = entries(_PARAMETERS)
        text = "Parameters\n----------\n"
        for name, parameter in signature(estimator).parameters.items():
            # A missing entry is for the tests to report, and must not stop the import.
            if name in parameters:
                values, description = parameters[name]
                default = _literal(parameter.default)
                text += f"{name} : {values}, default={default}\n{description}"
        text += "\nAttributes\n----------\n"
        for name, (values, description) in entries(_ATTRIBUTES).items():
            text += f"{name} : {values}\n{description}"
        summary, heading, rest = cleandoc(estimator.__doc__).partition("See Also\n")
        estimator.__doc__ = f"{summary}{text}\n{heading}{rest}\n"
        return estimator

    return complete


def _literal(default: object) -> str:
    """Return a default as the signatures spell it."""
    if isinstance(default, float) and 0 < default < 0.01:
        return np.format_float_scientific(default, trim="-", exp_digits=1)
    return f'"{default}"' if isinstance(default, str) else repr(default)
