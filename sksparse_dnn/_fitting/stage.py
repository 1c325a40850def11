"""An estimator's parameters for one stage of training, in the terms of the core."""

from collections.abc import Callable
from typing import NamedTuple, Self

from .._core.equations.penalties import ROWS_PER_MEAN, ResponsePenalty
from .._core.training import schedules
from .._core.training.loop import Plan
from .._core.training.optimizers import SOLVERS, Optimizer
from .._table.dataset import Dataset
from .model import Provenance
from .shape import Params, Shape

#: A learning rate this many times the automatic one is blamed for a ruined network.
_SUSPECT_RATE = 4


class Stage(NamedTuple):
    """How one stage trains."""

    plan: Plan
    penalty: ResponsePenalty
    #: Whether the learning rate is far above what "auto" would be.
    is_suspect: bool

    @classmethod
    def of(
        cls,
        params: Params,
        shape: Shape,
        rate: tuple[str, Callable[[Params, Shape], float]],
        n_epochs: int,
        penalties: tuple[float, float],
        schedule: int,
        **others: float,
    ) -> Self:
        """Describe a stage, given its rate's name and rule, and its KL and L1 terms.

        The ``others`` are fields of the optimiser.
        """
        (name, rule), (kl, l1) = rate, map(float, penalties)
        on_weights = params["l1_target"] == "weights"
        optimizer = Optimizer(
            SOLVERS[params["solver"]],
            float(params[name]),
            float(params["momentum"]),
            schedule if params["learning_rate"] == "cosine" else schedules.CONSTANT,
            l1=l1 * on_weights,
            **{key: float(value) for key, value in others.items()},
        )
        batch_size = int(params["batch_size"])
        # A batch that holds all the rows has their exact mean activity.
        n_mean_rows = ROWS_PER_MEAN if batch_size < shape.n_rows else 1
        penalty = ResponsePenalty(
            float(params["rho"]), kl, l1 * (not on_weights), n_mean_rows
        )
        is_suspect = params[name] > _SUSPECT_RATE * rule(params, shape)
        return cls(
            Plan(optimizer, batch_size, int(n_epochs)), penalty, bool(is_suspect)
        )

    def lasting(self, n_epochs: int) -> Self:
        """Return the same stage with another number of epochs."""
        optimizer = self.plan.optimizer._replace(warm_up=schedules.WARM_UP)
        return self._replace(plan=Plan(optimizer, self.plan.batch_size, n_epochs))


def schedule_of(data: Dataset, earlier: Provenance | None) -> int:
    """Return the schedule of a call, unless its learning rate is constant."""
    if not data.is_stream:
        return schedules.COSINE
    is_settled = earlier is not None and earlier.is_settled
    return schedules.SETTLED_STREAM if is_settled else schedules.STREAM


def provenance_of(
    stage: Stage, data: Dataset, fixed: Params, settings: Params
) -> Provenance:
    """Return what a later call must know of one that ends with a stage."""
    is_settled = stage.plan.optimizer.schedule != schedules.STREAM
    return Provenance(data.seed, is_settled, data.weight_totals, fixed, settings)
