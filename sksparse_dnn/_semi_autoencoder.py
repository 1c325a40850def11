"""Sparse semi-autoencoders: input enhancement and soft pruning, then fine-tuning."""

from typing import Any, ClassVar

from ._base import COUNT
from ._core.pretraining import (
    MAX_PRETRAINED_SPARSITY,
    Pretraining,
    StackedAutoencoders,
)
from ._core.training import Plan
from ._encoding import Encoding
from ._network import Network, NetworkClassifier, NetworkRegressor
from ._sklearn import StrOptions

_CONSTRAINTS = {
    "input_enhancement": [StrOptions({"concatenate", "reconstruct"}), None],
    "pruning_steps": [COUNT],
}


class _SemiAutoencoder(Network):
    def _pretraining(
        self, hidden: tuple[int, ...], plan: Plan, encoding: Encoding
    ) -> Pretraining:
        return StackedAutoencoders(
            hidden,
            self.activation,
            plan,
            enhancement=self.input_enhancement,
            n_steps=self.pruning_steps,
            weight_sparsity=min(self.weight_sparsity, MAX_PRETRAINED_SPARSITY),
        )


class SparseSemiAutoencoderClassifier(_SemiAutoencoder, NetworkClassifier):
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
        input_enhancement: str | None = "concatenate",
        pruning_steps: int = 3,
        weight_sparsity: float = 0.5,
        rho: float = 0.1,
        lambda_kl: float = 0.0,
        lambda_l1: float = 0.0,
        l1_target: str = "responses",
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


class SparseSemiAutoencoderRegressor(_SemiAutoencoder, NetworkRegressor):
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
        input_enhancement: str | None = "concatenate",
        pruning_steps: int = 3,
        weight_sparsity: float = 0.5,
        rho: float = 0.1,
        lambda_kl: float = 0.0,
        lambda_l1: float = 0.0,
        l1_target: str = "responses",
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
