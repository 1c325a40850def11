"""SRS-DNN: sparse RBMs, then back-propagation that keeps the responses sparse."""

from typing import Any, ClassVar

from ._base import NON_NEGATIVE, RBM_CONSTRAINTS
from ._core.pretraining import Pretraining, StackedRBMs
from ._core.training import Plan
from ._encoding import Encoding
from ._network import Network, NetworkClassifier, NetworkRegressor

_CONSTRAINTS = {**RBM_CONSTRAINTS, "tau_kl": [NON_NEGATIVE], "tau_l1": [NON_NEGATIVE]}


class _SRSDNN(Network):
    def _pretraining(
        self, hidden: tuple[int, ...], plan: Plan, encoding: Encoding
    ) -> Pretraining:
        return StackedRBMs(
            hidden,
            self.activation,
            plan,
            gaussian=not encoding["is_unit"],
            cd_steps=self.cd_steps,
            persistent=bool(self.persistent),
        )


class SRSDNNClassifier(_SRSDNN, NetworkClassifier):
    """DOC"""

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
        rho: float = 0.1,
        lambda_decay: float = 1e-4,
        lambda_kl: float = 0.1,
        lambda_l1: float = 1e-4,
        tau_kl: float = 1e-3,
        tau_l1: float = 1e-3,
        l1_target: str = "responses",
        visible_units: str = "auto",
        cd_steps: int = 1,
        persistent: bool = False,
        weight_sparsity: float = 0.0,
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
        warm_start: bool = False,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self._store_params(locals())


class SRSDNNRegressor(_SRSDNN, NetworkRegressor):
    """DOC"""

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
        rho: float = 0.1,
        lambda_decay: float = 1e-4,
        lambda_kl: float = 0.1,
        lambda_l1: float = 1e-4,
        tau_kl: float = 1e-3,
        tau_l1: float = 1e-3,
        l1_target: str = "responses",
        visible_units: str = "auto",
        cd_steps: int = 1,
        persistent: bool = False,
        weight_sparsity: float = 0.0,
        pretrain_iter: int | str = "auto",
        pretrain_learning_rate: float | str = "auto",
        pretrained: Any = None,
        loss: str = "squared_error",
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
        warm_start: bool = False,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self._store_params(locals())
