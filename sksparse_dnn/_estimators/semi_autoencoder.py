"""Sparse semi-autoencoders: input enhancement and soft pruning, then fine-tuning."""

from typing import Any, ClassVar

from .._sklearn import StrOptions
from .base import COUNT
from .classifier import NetworkClassifier
from .regressor import NetworkRegressor

_CONSTRAINTS = {
    "input_enhancement": [StrOptions({"concatenate", "reconstruct"}), None],
    "pruning_steps": [COUNT],
}


class SparseSemiAutoencoderClassifier(NetworkClassifier):
    """A deep classifier with sparse weights, pre-trained as semi-autoencoders.

    Each hidden layer is pre-trained to reproduce the input, and soft pruning between
    the steps of that training makes its weights selective. The whole network is then
    fine-tuned, with the pruned weights held at zero. See :ref:`semi_autoencoder` for
    the method, and :ref:`tuning` for the rules behind "auto".

    Parameters
    ----------
    hidden_layer_sizes : sequence of int or "auto", default="auto"
        The number of units in each hidden layer.
    activation : {"relu", "logistic", "tanh"}, default="relu"
        The hidden units. The paper uses "tanh".
    input_enhancement : {"concatenate", "reconstruct"} or None, default="concatenate"
        How the input reaches the upper layers. With "concatenate" each hidden layer
        reads it beside the layer below, and is pre-trained to reproduce it. With
        "reconstruct" each is only pre-trained to reproduce it. None gives an ordinary
        stack of autoencoders.
    pruning_steps : int, default=3
        The paper's N: each layer is pre-trained in this many steps, with soft pruning
        between them. 1 turns soft pruning off.
    weight_sparsity : float, default=0.5
        The share of the hidden layers' weights that end exactly zero. With 0, soft
        pruning is the paper's, and no weight is held at zero.
    rho : float, default=0.1
        ρ, the mean activity that the KL penalty draws each unit to. It has no effect
        while ``lambda_kl`` is 0.
    lambda_kl : float, default=0.0
        λ2, the coefficient of the KL penalty in pre-training.
    lambda_l1 : float, default=0.0
        λ3, the coefficient of the L1 penalty in pre-training.
    l1_target : {"responses", "weights"}, default="responses"
        What the L1 penalty acts on. On weights it is a proximal step, which can make
        them exactly zero.
    max_features : int, default=None
        The largest number of columns of X that the model reads. A categorical column or
        a date counts as one. Short fits choose them, and ``support_`` marks them.
    pretrain_iter : int or "auto", default="auto"
        The epochs of pre-training for each layer and step (the paper's T). 0 skips
        pre-training. "auto" also limits its rows on large data.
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
        The first network's weights, with the learned input scales folded in. Under
        "concatenate", an upper layer's rows are the units below and then the input.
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
    selectivity_curve_ : ndarray of shape (n_hidden_layers, pruning_steps)
        The selectivity of the first network's weights after each step of pre-training.
        Empty without pre-training.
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
    SRSDNNClassifier : Sparse responses instead.
    SparsitySearchCV : A fast grid search over the penalties.

    References
    ----------
    Kamimura and Takeuchi, "Sparse semi-autoencoders to solve the vanishing information
    problem in multi-layered neural networks", Applied Intelligence 49, 2019.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sksparse_dnn import SparseSemiAutoencoderClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> model = SparseSemiAutoencoderClassifier(random_state=0).fit(X[::2], y[::2])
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
        input_enhancement: str | None = "concatenate",
        pruning_steps: int = 3,
        weight_sparsity: float = 0.5,
        rho: float = 0.1,
        lambda_kl: float = 0.0,
        lambda_l1: float = 0.0,
        l1_target: str = "responses",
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


class SparseSemiAutoencoderRegressor(NetworkRegressor):
    """A deep regressor with sparse weights, pre-trained as semi-autoencoders.

    Each hidden layer is pre-trained to reproduce the input, and soft pruning between
    the steps of that training makes its weights selective. The whole network is then
    fine-tuned, with the pruned weights held at zero. See :ref:`semi_autoencoder` for
    the method, and :ref:`tuning` for the rules behind "auto".

    Parameters
    ----------
    hidden_layer_sizes : sequence of int or "auto", default="auto"
        The number of units in each hidden layer.
    activation : {"relu", "logistic", "tanh"}, default="relu"
        The hidden units. The paper uses "tanh".
    input_enhancement : {"concatenate", "reconstruct"} or None, default="concatenate"
        How the input reaches the upper layers. With "concatenate" each hidden layer
        reads it beside the layer below, and is pre-trained to reproduce it. With
        "reconstruct" each is only pre-trained to reproduce it. None gives an ordinary
        stack of autoencoders.
    pruning_steps : int, default=3
        The paper's N: each layer is pre-trained in this many steps, with soft pruning
        between them. 1 turns soft pruning off.
    weight_sparsity : float, default=0.5
        The share of the hidden layers' weights that end exactly zero. With 0, soft
        pruning is the paper's, and no weight is held at zero.
    rho : float, default=0.1
        ρ, the mean activity that the KL penalty draws each unit to. It has no effect
        while ``lambda_kl`` is 0.
    lambda_kl : float, default=0.0
        λ2, the coefficient of the KL penalty in pre-training.
    lambda_l1 : float, default=0.0
        λ3, the coefficient of the L1 penalty in pre-training.
    l1_target : {"responses", "weights"}, default="responses"
        What the L1 penalty acts on. On weights it is a proximal step, which can make
        them exactly zero.
    max_features : int, default=None
        The largest number of columns of X that the model reads. A categorical column or
        a date counts as one. Short fits choose them, and ``support_`` marks them.
    pretrain_iter : int or "auto", default="auto"
        The epochs of pre-training for each layer and step (the paper's T). 0 skips
        pre-training. "auto" also limits its rows on large data.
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
        The first network's weights, with the learned input scales folded in. Under
        "concatenate", an upper layer's rows are the units below and then the input.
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
    selectivity_curve_ : ndarray of shape (n_hidden_layers, pruning_steps)
        The selectivity of the first network's weights after each step of pre-training.
        Empty without pre-training.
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
    SRSDNNRegressor : Sparse responses instead.
    SparsitySearchCV : A fast grid search over the penalties.

    References
    ----------
    Kamimura and Takeuchi, "Sparse semi-autoencoders to solve the vanishing information
    problem in multi-layered neural networks", Applied Intelligence 49, 2019.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sksparse_dnn import SparseSemiAutoencoderRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = SparseSemiAutoencoderRegressor(random_state=0).fit(X[::2], y[::2])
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
        input_enhancement: str | None = "concatenate",
        pruning_steps: int = 3,
        weight_sparsity: float = 0.5,
        rho: float = 0.1,
        lambda_kl: float = 0.0,
        lambda_l1: float = 0.0,
        l1_target: str = "responses",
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
