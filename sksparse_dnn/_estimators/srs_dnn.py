"""SRS-DNN: sparse RBMs, then back-propagation that keeps the responses sparse."""

from typing import Any, ClassVar

from .base import AUTO, FRACTION, NON_NEGATIVE, RBM_CONSTRAINTS
from .classifier import NetworkClassifier
from .regressor import NetworkRegressor

_CONSTRAINTS = {
    **RBM_CONSTRAINTS,
    "rho": [FRACTION, AUTO],
    "tau_kl": [NON_NEGATIVE, AUTO],
    "tau_l1": [NON_NEGATIVE, AUTO],
}


class SRSDNNClassifier(NetworkClassifier):
    r"""A deep classifier whose hidden responses stay sparse (SRS-DNN).

    A sparse RBM pre-trains each hidden layer. The whole network is then fine-tuned
    with the sparsity penalties still on:

    .. math::

        \text{loss} + \sum_{\text{hidden layers}} \Big( \tau_1 \sum_j
        \mathrm{KL}(\rho \,\|\, p_j) + \tau_2 \operatorname{mean} \|a\|_1 \Big)

    Here :math:`a` is a layer's response to a row, and :math:`p_j` is the mean activity
    of unit :math:`j`. See :ref:`srs_dnn` for the method, and :ref:`tuning` for the
    rules behind "auto".

    Parameters
    ----------
    hidden_layer_sizes : sequence of int or "auto", default="auto"
        The number of units in each hidden layer.
    activation : {"relu", "logistic", "tanh"}, default="relu"
        The hidden units. The paper uses "logistic".
    rho : float, default=0.05
        ρ, the mean activity that the KL penalty draws each unit to.
    lambda_decay : float, default=1e-4
        λ1, the coefficient of half the squared norm of an RBM's weights.
    lambda_kl : float, default=0.1
        λ2, the coefficient of the KL penalty in pre-training.
    lambda_l1 : float, default=1e-4
        λ3, the coefficient of the L1 penalty in pre-training.
    tau_kl : float, default=2e-3
        τ1, the coefficient of the KL penalty in fine-tuning.
    tau_l1 : float, default=5e-4
        τ2, the coefficient of the L1 penalty in fine-tuning. From about 0.03 it
        silences rectified units.
    l1_target : {"responses", "weights"}, default="responses"
        What the L1 penalty acts on. On weights it is a proximal step, which can make
        them exactly zero.
    visible_units : {"auto", "bernoulli", "gaussian"}, default="auto"
        The units that model the input. Preprocessing maps columns to [0, 1] for
        Bernoulli units, and standardises them for Gaussian ones. "auto" takes Bernoulli
        units for pixel-like data or, without preprocessing, for any X within [0, 1].
    cd_steps : int, default=1
        The Gibbs steps of each update: the k of CD-k.
    persistent : bool, default=False
        Whether the Gibbs chains go on from one update to the next, rather than start at
        the data.
    weight_sparsity : float, default=0.0
        The share of the hidden layers' weights that end exactly zero. They are pruned
        gradually in fine-tuning.
    max_features : int, default=None
        The largest number of columns of X that the model reads. A categorical column or
        a date counts as one. Short fits choose them, and ``support_`` marks them.
    pretrain_iter : int or "auto", default="auto"
        The epochs of pre-training for each layer. 0 skips pre-training. "auto" also
        limits its rows on large data.
    pretrain_learning_rate : float or "auto", default="auto"
        The peak learning rate of pre-training.
    pretrained : estimator, default=None
        A fitted estimator of this package, whose preprocessing and hidden layers take
        the place of pre-training for the lowest layers. Wrap it in
        :class:`~sklearn.frozen.FrozenEstimator` to keep it through ``clone``.
    loss : {"log_loss", "squared_error"}, default="log_loss"
        Cross-entropy, or half the squared error of logistic outputs.
    class_weight : dict or "balanced", default=None
        The weight of each class in the supervised loss.
    solver : {"adam", "sgd"}, default="adam"
        The optimiser.
    learning_rate_init : float or "auto", default="auto"
        The peak learning rate of fine-tuning. One at which training diverges raises a
        ValueError.
    learning_rate : {"cosine", "constant"}, default="cosine"
        The schedule. "cosine" warms up and then decays to 0, or in ``partial_fit`` ever
        more slowly.
    momentum : float, default=0.9
        SGD's momentum, or the decay of Adam's first moment.
    batch_size : int or "auto", default="auto"
        The most rows in a batch.
    max_iter : int or "auto", default="auto"
        The epochs of fine-tuning.
    dropout : float, pair of float or "auto", default="auto"
        The dropout rate of the hidden layers in fine-tuning, or the rates of the input
        and of the hidden layers.
    alpha : float, default=0.1
        Weight decay in fine-tuning, per unit of learning rate, as in AdamW.
    n_networks : int or "auto", default="auto"
        The number of networks that are trained together and averaged.
    early_stopping : bool or "auto", default="auto"
        Whether to keep the epoch that does best on held-out rows. If False, each
        network trains on all rows for ``max_iter`` epochs.
    validation : float, cross-validation splitter or list of splits, default=0.1
        The share of the rows that each network holds out, or a splitter that gives each
        network one split. Not used with ``X_val``.
    n_iter_no_change : int or "auto", default="auto"
        Early stopping ends after this many epochs without a new best.
    preprocessing : "auto" or None, default="auto"
        "auto" scales and bins numeric columns, encodes categorical ones, and imputes
        and flags missing values. None feeds X to the first layer as it is.
    categorical_features : array-like of str, int or bool, default=None
        Names, positions or a mask of categorical columns, in addition to a DataFrame's
        category and string columns.
    memory : str or joblib.Memory, default=None
        Where to cache pre-training. Used only with an integer ``random_state``.
    n_jobs : int, default=None
        The number of threads that train the networks. None uses as many as
        scikit-learn's OpenMP code would. An ensemble's result doesn't depend on it.
    warm_start : bool, default=False
        Whether ``fit`` goes on from the fitted model, for ``max_iter`` more epochs.
    random_state : int, RandomState instance or None, default=None
        Seeds all that is random in training.
    verbose : int, default=0
        If positive, show a progress bar for each stage, with its loss and sparsity.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels, or the column numbers of a multilabel y.
    coefs_ : list of ndarray of shape (n_inputs, n_units)
        The first network's weights, with the learned input scales folded in.
    intercepts_ : list of ndarray of shape (n_units,)
        The first network's biases.
    collective_weights_ : ndarray of shape (n_features, n_outputs)
        The mean slope of each output in each column, over the networks and a sample of
        the training rows: the change in a class's centred log-odds per standard
        deviation of the column. A categorical column stands for its most frequent
        category.
    support_ : ndarray of shape (n_features,)
        The mask of the columns that the model reads. Without ``max_features``, all.
    feature_kinds_ : ndarray of shape (n_features,)
        How each column is read, such as "number", "category" or "date".
    feature_importances_ : ndarray of shape (n_features,)
        Each column's share of the mean absolute effect on the outputs. Effects whose
        sign differs between rows count in full, and columns that can stand in for each
        other share theirs. They sum to 1.
    feature_importances_std_ : ndarray of shape (n_features,)
        Their standard deviation across the networks.
    pretrained_sparsity_ : ndarray of shape (n_hidden_layers,)
        Hoyer's sparsity of the first network's responses after pre-training. Empty
        without pre-training.
    response_sparsity_ : ndarray of shape (n_hidden_layers,)
        The same after fine-tuning.
    loss_curve_ : list of float
        The training loss of each epoch of fine-tuning, without the penalties.
    validation_loss_curve_ : list of float
        The held-out Brier score of each epoch, by which early stopping chooses. Empty
        without early stopping.
    validation_scores_ : list of float
        The held-out accuracy of each epoch, pooled over the single networks and
        weighted like the loss.
    best_iter_ : int
        The epoch that was kept, counting from 1.
    n_outputs_ : int
        The number of output units.
    settings_ : dict
        The value that each parameter that may be "auto" had in training.
    n_iter_ : int
        The number of epochs run.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X had string column names.
    encoded_feature_names_ : ndarray of shape (n_encoded,)
        The label of each column that the first layer reads.

    See Also
    --------
    SparseSemiAutoencoderClassifier : Sparse weights instead.
    SparsitySearchCV : A fast grid search over the penalties.

    References
    ----------
    Qiao, Gao and Shi, "SRS-DNN: a deep neural network with strengthening response
    sparsity", Neural Computing and Applications 32, 2020.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sksparse_dnn import SRSDNNClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> model = SRSDNNClassifier(random_state=0).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.9
    True
    """

    __module__ = "sksparse_dnn"
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **NetworkClassifier._parameter_constraints,
        **_CONSTRAINTS,
    }

    def __init__(
        self,
        hidden_layer_sizes: Any = "auto",
        *,
        activation: str = "relu",
        rho: float | str = "auto",
        lambda_decay: float = 1e-4,
        lambda_kl: float = 0.1,
        lambda_l1: float = 1e-4,
        tau_kl: float | str = "auto",
        tau_l1: float | str = "auto",
        l1_target: str = "responses",
        visible_units: str = "auto",
        cd_steps: int = 1,
        persistent: bool = False,
        weight_sparsity: float = 0.0,
        max_features: int | None = None,
        pretrain_iter: int | str = "auto",
        pretrain_learning_rate: float | str = "auto",
        pretrained: Any = None,
        loss: str = "log_loss",
        class_weight: dict[Any, float] | str | None = None,
        solver: str = "adam",
        learning_rate_init: float | str = "auto",
        learning_rate: str = "cosine",
        momentum: float = 0.9,
        batch_size: int | str = "auto",
        max_iter: int | str = "auto",
        dropout: float | tuple[float, float] | str = "auto",
        alpha: float = 0.1,
        n_networks: int | str = "auto",
        early_stopping: bool | str = "auto",
        validation: Any = 0.1,
        n_iter_no_change: int | str = "auto",
        preprocessing: str | None = "auto",
        categorical_features: Any = None,
        memory: Any = None,
        n_jobs: int | None = None,
        warm_start: bool = False,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self._store_params(locals())


class SRSDNNRegressor(NetworkRegressor):
    r"""A deep regressor whose hidden responses stay sparse (SRS-DNN).

    A sparse RBM pre-trains each hidden layer. The whole network is then fine-tuned
    with the sparsity penalties still on:

    .. math::

        \text{loss} + \sum_{\text{hidden layers}} \Big( \tau_1 \sum_j
        \mathrm{KL}(\rho \,\|\, p_j) + \tau_2 \operatorname{mean} \|a\|_1 \Big)

    Here :math:`a` is a layer's response to a row, and :math:`p_j` is the mean activity
    of unit :math:`j`. See :ref:`srs_dnn` for the method, and :ref:`tuning` for the
    rules behind "auto".

    Parameters
    ----------
    hidden_layer_sizes : sequence of int or "auto", default="auto"
        The number of units in each hidden layer.
    activation : {"relu", "logistic", "tanh"}, default="relu"
        The hidden units. The paper uses "logistic".
    rho : float, default=0.05
        ρ, the mean activity that the KL penalty draws each unit to.
    lambda_decay : float, default=1e-4
        λ1, the coefficient of half the squared norm of an RBM's weights.
    lambda_kl : float, default=0.1
        λ2, the coefficient of the KL penalty in pre-training.
    lambda_l1 : float, default=1e-4
        λ3, the coefficient of the L1 penalty in pre-training.
    tau_kl : float, default=2e-3
        τ1, the coefficient of the KL penalty in fine-tuning.
    tau_l1 : float, default=5e-4
        τ2, the coefficient of the L1 penalty in fine-tuning. From about 0.03 it
        silences rectified units.
    l1_target : {"responses", "weights"}, default="responses"
        What the L1 penalty acts on. On weights it is a proximal step, which can make
        them exactly zero.
    visible_units : {"auto", "bernoulli", "gaussian"}, default="auto"
        The units that model the input. Preprocessing maps columns to [0, 1] for
        Bernoulli units, and standardises them for Gaussian ones. "auto" takes Bernoulli
        units for pixel-like data or, without preprocessing, for any X within [0, 1].
    cd_steps : int, default=1
        The Gibbs steps of each update: the k of CD-k.
    persistent : bool, default=False
        Whether the Gibbs chains go on from one update to the next, rather than start at
        the data.
    weight_sparsity : float, default=0.0
        The share of the hidden layers' weights that end exactly zero. They are pruned
        gradually in fine-tuning.
    max_features : int, default=None
        The largest number of columns of X that the model reads. A categorical column or
        a date counts as one. Short fits choose them, and ``support_`` marks them.
    pretrain_iter : int or "auto", default="auto"
        The epochs of pre-training for each layer. 0 skips pre-training. "auto" also
        limits its rows on large data.
    pretrain_learning_rate : float or "auto", default="auto"
        The peak learning rate of pre-training.
    pretrained : estimator, default=None
        A fitted estimator of this package, whose preprocessing and hidden layers take
        the place of pre-training for the lowest layers. Wrap it in
        :class:`~sklearn.frozen.FrozenEstimator` to keep it through ``clone``.
    loss : str, default="squared_error"
        "squared_error" estimates the mean of y, and "absolute_error" its median.
        "poisson" estimates the mean of counts or rates. "quantile" estimates the
        quantiles in ``quantile``, which are calibrated on the validation set.
    quantile : float or list of float, default=0.5
        The level of each quantile under ``loss="quantile"``. For example,
        ``[0.05, 0.95]`` gives a 90% prediction interval.
    solver : {"adam", "sgd"}, default="adam"
        The optimiser.
    learning_rate_init : float or "auto", default="auto"
        The peak learning rate of fine-tuning. One at which training diverges raises a
        ValueError.
    learning_rate : {"cosine", "constant"}, default="cosine"
        The schedule. "cosine" warms up and then decays to 0, or in ``partial_fit`` ever
        more slowly.
    momentum : float, default=0.9
        SGD's momentum, or the decay of Adam's first moment.
    batch_size : int or "auto", default="auto"
        The most rows in a batch.
    max_iter : int or "auto", default="auto"
        The epochs of fine-tuning.
    dropout : float, pair of float or "auto", default="auto"
        The dropout rate of the hidden layers in fine-tuning, or the rates of the input
        and of the hidden layers.
    alpha : float, default=0.1
        Weight decay in fine-tuning, per unit of learning rate, as in AdamW.
    n_networks : int or "auto", default="auto"
        The number of networks that are trained together and averaged.
    early_stopping : bool or "auto", default="auto"
        Whether to keep the epoch that does best on held-out rows. If False, each
        network trains on all rows for ``max_iter`` epochs.
    validation : float, cross-validation splitter or list of splits, default=0.1
        The share of the rows that each network holds out, or a splitter that gives each
        network one split. Not used with ``X_val``.
    n_iter_no_change : int or "auto", default="auto"
        Early stopping ends after this many epochs without a new best.
    preprocessing : "auto" or None, default="auto"
        "auto" scales and bins numeric columns, encodes categorical ones, and imputes
        and flags missing values. None feeds X to the first layer as it is.
    categorical_features : array-like of str, int or bool, default=None
        Names, positions or a mask of categorical columns, in addition to a DataFrame's
        category and string columns.
    memory : str or joblib.Memory, default=None
        Where to cache pre-training. Used only with an integer ``random_state``.
    n_jobs : int, default=None
        The number of threads that train the networks. None uses as many as
        scikit-learn's OpenMP code would. An ensemble's result doesn't depend on it.
    warm_start : bool, default=False
        Whether ``fit`` goes on from the fitted model, for ``max_iter`` more epochs.
    random_state : int, RandomState instance or None, default=None
        Seeds all that is random in training.
    verbose : int, default=0
        If positive, show a progress bar for each stage, with its loss and sparsity.

    Attributes
    ----------
    coefs_ : list of ndarray of shape (n_inputs, n_units)
        The first network's weights, with the learned input scales folded in.
    intercepts_ : list of ndarray of shape (n_units,)
        The first network's biases.
    collective_weights_ : ndarray of shape (n_features, n_outputs)
        The mean slope of each output in each column, over the networks and a sample of
        the training rows: the change in the target (in its logarithm under "poisson")
        per standard deviation of the column. A categorical column stands for its most
        frequent category.
    support_ : ndarray of shape (n_features,)
        The mask of the columns that the model reads. Without ``max_features``, all.
    feature_kinds_ : ndarray of shape (n_features,)
        How each column is read, such as "number", "category" or "date".
    feature_importances_ : ndarray of shape (n_features,)
        Each column's share of the mean absolute effect on the outputs. Effects whose
        sign differs between rows count in full, and columns that can stand in for each
        other share theirs. They sum to 1.
    feature_importances_std_ : ndarray of shape (n_features,)
        Their standard deviation across the networks.
    pretrained_sparsity_ : ndarray of shape (n_hidden_layers,)
        Hoyer's sparsity of the first network's responses after pre-training. Empty
        without pre-training.
    response_sparsity_ : ndarray of shape (n_hidden_layers,)
        The same after fine-tuning.
    loss_curve_ : list of float
        The training loss of each epoch of fine-tuning, without the penalties.
    validation_loss_curve_ : list of float
        The held-out squared error of the scaled targets of each epoch, by which early
        stopping chooses. Empty without early stopping.
    validation_scores_ : list of float
        The held-out R² of each epoch, pooled over the single networks.
    best_iter_ : int
        The epoch that was kept, counting from 1.
    n_outputs_ : int
        The number of output units.
    settings_ : dict
        The value that each parameter that may be "auto" had in training.
    n_iter_ : int
        The number of epochs run.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X had string column names.
    encoded_feature_names_ : ndarray of shape (n_encoded,)
        The label of each column that the first layer reads.

    See Also
    --------
    SparseSemiAutoencoderRegressor : Sparse weights instead.
    SparsitySearchCV : A fast grid search over the penalties.

    References
    ----------
    Qiao, Gao and Shi, "SRS-DNN: a deep neural network with strengthening response
    sparsity", Neural Computing and Applications 32, 2020.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sksparse_dnn import SRSDNNRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = SRSDNNRegressor(random_state=0).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.3
    True
    """

    __module__ = "sksparse_dnn"
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **NetworkRegressor._parameter_constraints,
        **_CONSTRAINTS,
    }

    def __init__(
        self,
        hidden_layer_sizes: Any = "auto",
        *,
        activation: str = "relu",
        rho: float | str = "auto",
        lambda_decay: float = 1e-4,
        lambda_kl: float = 0.1,
        lambda_l1: float = 1e-4,
        tau_kl: float | str = "auto",
        tau_l1: float | str = "auto",
        l1_target: str = "responses",
        visible_units: str = "auto",
        cd_steps: int = 1,
        persistent: bool = False,
        weight_sparsity: float = 0.0,
        max_features: int | None = None,
        pretrain_iter: int | str = "auto",
        pretrain_learning_rate: float | str = "auto",
        pretrained: Any = None,
        loss: str = "squared_error",
        quantile: Any = 0.5,
        solver: str = "adam",
        learning_rate_init: float | str = "auto",
        learning_rate: str = "cosine",
        momentum: float = 0.9,
        batch_size: int | str = "auto",
        max_iter: int | str = "auto",
        dropout: float | tuple[float, float] | str = "auto",
        alpha: float = 0.1,
        n_networks: int | str = "auto",
        early_stopping: bool | str = "auto",
        validation: Any = 0.1,
        n_iter_no_change: int | str = "auto",
        preprocessing: str | None = "auto",
        categorical_features: Any = None,
        memory: Any = None,
        n_jobs: int | None = None,
        warm_start: bool = False,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self._store_params(locals())
