"""Sparse semi-autoencoders: input enhancement and soft pruning, then fine-tuning."""

from typing import Any

from .._sklearn import StrOptions
from .base import COUNT
from .classifier import NetworkClassifier
from .docstrings import documented
from .regressor import NetworkRegressor

_CONSTRAINTS = {
    "input_enhancement": [StrOptions({"concatenate", "reconstruct"}), None],
    "pruning_steps": [COUNT],
}


@documented("autoencoder", "classifier")
class SparseSemiAutoencoderClassifier(NetworkClassifier):
    """A neural network classifier with sparse weights (sparse semi-autoencoder).

    A semi-autoencoder is a hidden layer that is trained to reconstruct the network's
    input, rather than the layer below it. Each hidden layer is pre-trained in this way,
    without the targets, in several steps. Between the steps, soft pruning shrinks the
    small weights much more than the large ones, so that each unit comes to depend on
    few inputs. The whole network is then fine-tuned on the targets by back-propagation,
    while the pruned weights stay at zero. By default, several networks are trained and
    their predictions are averaged.

    See :ref:`semi_autoencoder` for the method, and :ref:`tuning` for the rules behind
    "auto".

    See Also
    --------
    SRSDNNClassifier : A network with sparse activations.
    SparsitySearchCV : A fast grid search that also measures sparsity.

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
    _parameter_constraints = NetworkClassifier._parameter_constraints | _CONSTRAINTS

    def __init__(
        self,
        hidden_layer_sizes: Any = "auto",
        *,
        activation: str = "relu",
        input_enhancement: str | None = "concatenate",
        pruning_steps: int = 3,
        weight_sparsity: float = 0.5,
        max_features: int | None = None,
        rho: float = 0.1,
        lambda_kl: float = 0.0,
        lambda_l1: float = 0.0,
        l1_target: str = "responses",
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


@documented("autoencoder", "regressor")
class SparseSemiAutoencoderRegressor(NetworkRegressor):
    """A neural network regressor with sparse weights (sparse semi-autoencoder).

    A semi-autoencoder is a hidden layer that is trained to reconstruct the network's
    input, rather than the layer below it. Each hidden layer is pre-trained in this way,
    without the targets, in several steps. Between the steps, soft pruning shrinks the
    small weights much more than the large ones, so that each unit comes to depend on
    few inputs. The whole network is then fine-tuned on the targets by back-propagation,
    while the pruned weights stay at zero. By default, several networks are trained and
    their predictions are averaged.

    See :ref:`semi_autoencoder` for the method, and :ref:`tuning` for the rules behind
    "auto".

    See Also
    --------
    SRSDNNRegressor : A network with sparse activations.
    SparsitySearchCV : A fast grid search that also measures sparsity.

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
    _parameter_constraints = NetworkRegressor._parameter_constraints | _CONSTRAINTS

    def __init__(
        self,
        hidden_layer_sizes: Any = "auto",
        *,
        activation: str = "relu",
        input_enhancement: str | None = "concatenate",
        pruning_steps: int = 3,
        weight_sparsity: float = 0.5,
        max_features: int | None = None,
        rho: float = 0.1,
        lambda_kl: float = 0.0,
        lambda_l1: float = 0.0,
        l1_target: str = "responses",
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
