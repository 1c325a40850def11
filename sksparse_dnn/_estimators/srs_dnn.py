"""SRS-DNN: sparse RBMs, then back-propagation that keeps the activations sparse."""

from typing import Any

from .base import AUTO, FRACTION, NON_NEGATIVE, RBM_CONSTRAINTS
from .classifier import NetworkClassifier
from .docstrings import documented
from .regressor import NetworkRegressor

_CONSTRAINTS = {
    **RBM_CONSTRAINTS,
    "rho": [FRACTION, AUTO],
    "tau_kl": [NON_NEGATIVE, AUTO],
    "tau_l1": [NON_NEGATIVE, AUTO],
}


@documented("srs_dnn", "classifier")
class SRSDNNClassifier(NetworkClassifier):
    r"""A neural network classifier with sparse hidden activations (SRS-DNN).

    SRS-DNN stands for "deep neural network with strengthening response sparsity". A
    response is the activation of a hidden unit, and the activations are sparse if only
    a few units are active for each row. Each hidden layer is first pre-trained without
    the targets, as a sparse restricted Boltzmann machine (RBM). The whole network is
    then fine-tuned on the targets by back-propagation, which minimises

    .. math::

        \text{loss} + \sum_{\text{hidden layers}} \Big( \tau_1 \sum_j
        \mathrm{KL}(\rho \,\|\, p_j) + \tau_2 \operatorname{mean} \|a\|_1 \Big)

    Here :math:`a` holds a layer's activations for a row, and :math:`p_j` is the mean
    activation of unit :math:`j`. The Kullback–Leibler (KL) penalty draws each mean
    towards :math:`\rho`, and the L1 penalty draws each activation towards 0. By
    default, several networks are trained and their predictions are averaged.

    See :ref:`srs_dnn` for the method, and :ref:`tuning` for the rules behind "auto".

    See Also
    --------
    SparseSemiAutoencoderClassifier : A network with sparse weights.
    SparsitySearchCV : A fast grid search that also measures sparsity.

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
    _parameter_constraints = NetworkClassifier._parameter_constraints | _CONSTRAINTS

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
        solver: str = "auto",
        learning_rate_init: float | str = "auto",
        learning_rate: str = "cosine",
        momentum: float = 0.9,
        batch_size: int | str = "auto",
        max_iter: int | str = "auto",
        dropout: float | tuple[float, float] | str = "auto",
        alpha: float | str = "auto",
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


@documented("srs_dnn", "regressor")
class SRSDNNRegressor(NetworkRegressor):
    r"""A neural network regressor with sparse hidden activations (SRS-DNN).

    SRS-DNN stands for "deep neural network with strengthening response sparsity". A
    response is the activation of a hidden unit, and the activations are sparse if only
    a few units are active for each row. Each hidden layer is first pre-trained without
    the targets, as a sparse restricted Boltzmann machine (RBM). The whole network is
    then fine-tuned on the targets by back-propagation, which minimises

    .. math::

        \text{loss} + \sum_{\text{hidden layers}} \Big( \tau_1 \sum_j
        \mathrm{KL}(\rho \,\|\, p_j) + \tau_2 \operatorname{mean} \|a\|_1 \Big)

    Here :math:`a` holds a layer's activations for a row, and :math:`p_j` is the mean
    activation of unit :math:`j`. The Kullback–Leibler (KL) penalty draws each mean
    towards :math:`\rho`, and the L1 penalty draws each activation towards 0. By
    default, several networks are trained and their predictions are averaged.

    See :ref:`srs_dnn` for the method, and :ref:`tuning` for the rules behind "auto".

    See Also
    --------
    SparseSemiAutoencoderRegressor : A network with sparse weights.
    SparsitySearchCV : A fast grid search that also measures sparsity.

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
    _parameter_constraints = NetworkRegressor._parameter_constraints | _CONSTRAINTS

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
        solver: str = "auto",
        learning_rate_init: float | str = "auto",
        learning_rate: str = "cosine",
        momentum: float = 0.9,
        batch_size: int | str = "auto",
        max_iter: int | str = "auto",
        dropout: float | tuple[float, float] | str = "auto",
        alpha: float | str = "auto",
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
