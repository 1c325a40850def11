"""Training an RBM of its own, on all the inputs of an encoding."""

from functools import partial

import numpy as np

from .._core.arrays import Array, aligned
from .._core.equations.activations import LOGISTIC
from .._core.equations.gibbs import Machine
from .._core.equations.input_layer import as_matrix
from .._core.equations.noise import make_key
from .._core.objectives.contrastive_divergence import ContrastiveDivergence
from .._core.rows import Source
from .._core.training.loop import MachineTrainer
from .._core.training.state import State
from .._data.dataset import Dataset
from .._model.rbm import RBM
from .._threads import training_pool
from . import initial
from .failures import check_divergence, refuse_oversized
from .monitor import Monitor, run_stage
from .recipe import RBMRecipe


def _read(data: Dataset, rows: Array) -> tuple[Array, Array]:
    weights = np.empty(0, np.float32) if data.weights is None else data.weights[rows]
    lookups = np.arange(len(data.encoding.inputs.lookup_groups))
    return as_matrix(*data.source.locate(rows), lookups), weights


def _source(data: Dataset) -> Source:
    """Return a source of the visible units' values and the rows' weights."""
    inputs = data.encoding.inputs
    if inputs.width > inputs.n_dense:
        return Source(partial(_read, data), data.n_rows, inputs.width)
    weights = np.empty(0, np.float32) if data.weights is None else data.weights
    return data.source.map(
        lambda block, rows: (block.numbers, weights[rows] if len(weights) else weights)
    )


def _resumed_state(model: RBM, data: Dataset) -> State:
    """Return a copy of an RBM's state, with zero weights for any new inputs."""
    state, width, n_hidden = (
        model.state.copy(),
        data.encoding.inputs.width,
        model.n_hidden,
    )
    if width == model.encoding.inputs.width:
        return state
    positions, wider = model.encoding.positions_in(data.encoding), []
    for flat in state[:3]:
        wider.append(aligned(((width + 1) * (n_hidden + 1) - 1,), flat.dtype, np.zeros))
        old, new = (
            Machine.of(a, n_hidden, model.is_gaussian) for a in (flat, wider[-1])
        )
        new.weights[:, positions], new.visible_bias[positions] = (
            old.weights,
            old.visible_bias,
        )
        new.hidden_bias[:] = old.hidden_bias
    return State(*wider, *state[3:])


def train_rbm(
    recipe: RBMRecipe, earlier: RBM | None, data: Dataset, monitor: Monitor
) -> RBM:
    """Train a new RBM, or go on from an ``earlier`` one."""
    stage, n_hidden, width = recipe.stage, recipe.n_hidden, data.encoding.inputs.width
    n_rows, is_gaussian = (
        min(stage.plan.batch_size, data.n_rows),
        not data.encoding.numbers.is_unit,
    )
    refuse_oversized(
        width * n_hidden, n_rows * (width + n_hidden), "n_components or batch_size"
    )
    source, rows = _source(data), np.arange(data.n_rows)
    if earlier is None:
        probe = rows[:: data.n_rows // 256 + 1]
        total = sum(values[at].sum(axis=0) for (values, _), at in source.blocks(probe))
        rng = np.random.default_rng([data.seed, initial.WEIGHTS])
        flat = initial.random_machine(
            total / len(probe), n_hidden, is_gaussian, LOGISTIC, stage, False, rng
        )
        state = State.of(flat, n_hidden)
    else:
        state = _resumed_state(earlier, data)
        if earlier.provenance.solver != recipe.provenance.solver:
            state.forget_moments()
    objective = ContrastiveDivergence(stage.penalty, *recipe.method)
    machine, key = (
        Machine.of(state.parameters, n_hidden, is_gaussian),
        make_key(data.seed, initial.BATCHES),
    )
    trainer = MachineTrainer(objective, machine, stage.plan, state, source, rows, key)

    def model(state: State) -> RBM:
        curve = [*(earlier.loss_curve if earlier else ()), *trainer.losses]
        return RBM(data.encoding, recipe.provenance, state, is_gaussian, curve)

    with training_pool(None, 1, n_rows * width * n_hidden) as pool:
        run_stage("RBM", [trainer], monitor, pool, lambda: model(trainer.state.copy()))
    check_divergence([trainer], "Training", "learning_rate_init", stage.is_suspect)
    return model(trainer.state)
