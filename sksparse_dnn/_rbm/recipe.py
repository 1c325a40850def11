"""The transformer's parameters in the terms of the core, and the rules of "auto"."""

from typing import NamedTuple, Self

from .._core.objectives.contrastive_divergence import ContrastiveDivergence
from .._fitting.model import Provenance
from .._fitting.shape import (
    Params,
    Rules,
    Shape,
    clip,
    for_solver,
    is_auto,
    reconstruction_sgd_rate,
    resolved,
)
from .._fitting.stage import Stage, provenance_of, schedule_of
from .._table.dataset import Dataset
from .visible import VisibleLayer

#: Gaussian units start with a variance of 1, so their columns get this standard
#: deviation: at 1, noise alone would explain them.
GAUSSIAN_GAIN = 2.5
#: With persistent="auto", this share of the chains persist.
_PERSISTENT_SHARE = 0.25


def _full_batch(shape: Shape) -> int:
    """Return the number of rows from which a batch's gradient counts as steady."""
    largest = clip(shape.n_rows // 256, 256, 1024)
    return int(clip(shape.n_rows // 8, 16, largest))


def batch_size(params: Params, shape: Shape) -> int:
    return max(16, _full_batch(shape) // 2)


def max_iter(params: Params, shape: Shape) -> int:
    return max(2, round(30 * min(4.0, 5000 / shape.n_rows) ** 0.45))


def lambda_kl(params: Params, shape: Shape) -> float:
    # The likelihood sums over the inputs, so with few the penalty would outweigh it.
    return min(shape.width / 20, 2.0)


def learning_rate_init(params: Params, shape: Shape) -> float:
    rate = (0.04 if shape.is_unit else 0.016) * min(1.0, 128 / shape.width) ** 0.5
    planned = _full_batch(shape) if shape.n_present < shape.n_rows else 16
    rate *= min(1.0, shape.n_present / planned) ** 0.5
    if params["persistent"] and not is_auto(params["persistent"]):
        # Persistent chains have to keep up with the model.
        rate /= 5
    widest = max(shape.width, params["n_components"])
    return for_solver(params, rate, reconstruction_sgd_rate(shape.is_unit, widest))


_RULES: Rules = {
    rule.__name__: rule
    for rule in (batch_size, max_iter, lambda_kl, learning_rate_init)
}


def _persistent_share(params: Params, shape: Shape, has_pixels: bool) -> float:
    if not is_auto(params["persistent"]):
        return float(params["persistent"])
    # On a few small images, persistent chains leave the features nearly constant.
    is_small = shape.width < 256 or shape.n_rows < 10_000
    return 0.0 if has_pixels and is_small else _PERSISTENT_SHARE


class RBMRecipe(NamedTuple):
    """How to make an RBM."""

    objective: ContrastiveDivergence
    stage: Stage
    n_hidden: int
    provenance: Provenance

    @classmethod
    def of(
        cls,
        params: Params,
        data: Dataset,
        visible: VisibleLayer,
        earlier: Provenance | None,
        fixed: Params,
    ) -> Self:
        """Resolve an RBM's parameters. ``fixed`` must not change in later calls."""
        shape = Shape.of(data)._replace(width=visible.width)
        params = resolved(_RULES, params, shape)
        stage = Stage.of(
            params,
            shape,
            ("learning_rate_init", learning_rate_init),
            1 if data.is_stream else params["max_iter"],
            (params["lambda_kl"], params["lambda_l1"]),
            schedule_of(data, earlier),
            l2=params["lambda_decay"],
        )
        has_pixels = shape.is_unit and data.layout.numbers.looks_like_pixels
        share = _persistent_share(params, shape, has_pixels)
        objective = ContrastiveDivergence(
            stage.penalty, int(params["cd_steps"]), share > 0, share or 1.0
        )
        settings = {name: params[name] for name in (*_RULES, "solver")}
        provenance = provenance_of(stage, data, fixed, settings)
        return cls(objective, stage, int(params["n_components"]), provenance)
