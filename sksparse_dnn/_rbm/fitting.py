"""Training an RBM of its own, on all the inputs of an encoding."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from .._core.arrays import Array, aligned, aligned_copy
from .._core.equations.activations import LOGISTIC
from .._core.equations.gibbs import Machine
from .._core.equations.noise import make_key
from .._core.equations.visible_units import Units
from .._core.rows import Source
from .._core.training.loop import MachineTrainer
from .._core.training.state import State
from .._data.dataset import Dataset
from .._data.encoding import Encoding
from .._model.rbm import RBM
from .._model.visible import n_scaled, read_visible, units_of
from .._threads import training_pool
from . import initial
from .failures import check_divergence, refuse_oversized
from .monitor import Monitor, run_stage
from .recipe import RBMRecipe


def _read(data: Dataset, some: Any) -> tuple[Array, Array, Array]:
    values, gaps, *_ = read_visible(
        data.encoding, data.table, data.rows[some], np.float32
    )
    weights = np.empty(0, np.float32) if data.weights is None else data.weights[some]
    return values, weights, gaps if gaps.any() else np.empty((len(gaps), 0), bool)


def _source(data: Dataset) -> Source:
    """Return a source of the visible units' values, the rows' weights and the gaps."""
    inputs, numbers = data.encoding.inputs, data.encoding.numbers
    has_codes = numbers.scaling and not np.isnan(numbers.scaling.missing_code).all()
    if inputs.width > inputs.n_dense or has_codes or numbers.summary.n_missing.any():
        return Source(partial(_read, data), data.n_rows, inputs.width).cached()
    weights = np.empty(0, np.float32) if data.weights is None else data.weights
    return data.source.map(
        lambda block, rows: (
            block.numbers,
            weights[rows] if len(weights) else weights,
            np.empty((len(block.numbers), 0), bool),
        )
    )


def _units(encoding: Encoding, source: Source, earlier: Units | None) -> Units:
    """Return visible units whose ranges cover the rows and the ``earlier`` ranges."""
    n = n_scaled(encoding)
    # Each column holds a number's lowest, highest, and any value between those.
    seen = np.full((3, n), np.nan)
    if earlier is not None:
        middle = earlier.low / 2 + earlier.high / 2
        middle[earlier.is_two_point] = np.nan
        seen[:, : len(middle)] = earlier.low, earlier.high, middle
    for (values, _, gaps), at in source.blocks(np.arange(source.n_rows)) if n else ():
        values = values[at, :n]
        if gaps.size:
            values[gaps[at, :n]] = np.nan
        values = np.vstack([seen, values])
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        inner = np.where((low < values) & (values < high), values, np.nan)
        seen = np.array([low, high, np.fmax.reduce(inner)])
    low, high = np.where(np.isnan(seen[:2]), 0, seen[:2])
    return units_of(encoding, low, high, np.isnan(seen[2]))


def _first_state(
    recipe: RBMRecipe, data: Dataset, source: Source, units: Units
) -> State:
    """Return a random machine whose visible units have about the rows' means."""
    probe = np.arange(0, data.n_rows, data.n_rows // 256 + 1)
    total = sum(values[at].sum(axis=0) for (values, *_), at in source.blocks(probe))
    means, n = np.asarray(total) / len(probe), len(units.low)
    rng = np.random.default_rng([data.seed, initial.WEIGHTS])
    flat = initial.random_machine(
        means, recipe.n_hidden, False, LOGISTIC, recipe.stage, False, rng
    )
    bias = flat[len(flat) - len(means) :]
    bias[:n] = np.where(units.is_two_point, (units.low + units.high) / 2, means[:n])
    for group, _ in units.groups:
        bias[group] = np.log(means[group] + 0.5 / len(probe))
    flat = aligned_copy(np.pad(flat, (0, n)))
    return State.of(flat, recipe.n_hidden)


def _resumed_state(model: RBM, encoding: Encoding) -> State:
    """Return a copy of an RBM's state, with zero weights for any new inputs."""
    state, width, n_hidden = model.state.copy(), encoding.inputs.width, model.n_hidden
    if width == model.encoding.inputs.width:
        return state
    positions, n = model.encoding.positions_in(encoding), n_scaled(encoding)
    size = (width + 1) * (n_hidden + 1) - 1 + n
    wider = [aligned((size,), np.float32, np.zeros) for _ in range(3)]
    for flat, grown in zip(state, wider, strict=False):
        old = model.machine(np.float32).on(flat)
        new = Machine.of(grown, n_hidden, old.is_gaussian, n_scaled=n)
        new.weights[:, positions] = old.weights
        new.visible_bias[positions] = old.visible_bias
        new.hidden_bias[:] = old.hidden_bias
        new.log_precisions[: len(old.log_precisions)] = old.log_precisions
    return State._make([*wider, *state[3:]])


def train_rbm(
    recipe: RBMRecipe, earlier: RBM | None, data: Dataset, monitor: Monitor
) -> RBM:
    """Train a new RBM, or go on from an ``earlier`` one."""
    stage, n_hidden, width = recipe.stage, recipe.n_hidden, data.encoding.inputs.width
    n_rows = min(stage.plan.batch_size, data.n_rows)
    refuse_oversized(
        width * n_hidden, n_rows * (width + n_hidden), "n_components or batch_size"
    )
    source, rows = _source(data), np.arange(data.n_rows)
    if is_uniform := earlier is not None and earlier.has_uniform_units:
        # A model of format 1 keeps one kind of unit for all inputs, as in pre-training.
        source, high = (
            source.map(lambda block, _: block[:2]),
            np.full(n_scaled(data.encoding), np.inf),
        )
        units = units_of(data.encoding, -high, high, np.zeros(len(high), bool))
    else:
        units = _units(data.encoding, source, earlier.units if earlier else None)
    if earlier is None:
        state = _first_state(recipe, data, source, units)
    else:
        state = _resumed_state(earlier, data.encoding)
        if earlier.provenance.solver != recipe.provenance.solver:
            state.forget_moments()

    def model(state: State, losses: Sequence[float] = ()) -> RBM:
        curve = [*(earlier.loss_curve if earlier else ()), *losses]
        return RBM(data.encoding, recipe.provenance, state, units, curve, is_uniform)

    machine, key = model(state).machine("f4"), make_key(data.seed, initial.BATCHES)
    arguments = recipe.objective, machine, stage.plan, state, source, rows, key
    with training_pool(None, 1, n_rows * width * n_hidden) as pool:
        trainer = MachineTrainer(
            *arguments,
            units=None if is_uniform else units,
            n_threads=pool.n_blas_threads,
        )
        run_stage(
            "RBM",
            [trainer],
            monitor,
            pool,
            lambda: model(trainer.state.copy(), trainer.losses),
        )
    check_divergence([trainer], "Training", "learning_rate_init", stage.is_suspect)
    return model(trainer.state, trainer.losses)
