from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sksparse_dnn._core.rows import Source
from sksparse_dnn._core.training.loop import Plan, Trainer
from sksparse_dnn._core.training.optimizers import ADAM, Optimizer
from sksparse_dnn._core.training.state import State


class Recorder(Trainer):
    """Keeps the rows of each batch, and the steps that came before it."""

    responses = None

    def __init__(self, rows, batch_size):
        plan, state = Plan(Optimizer(ADAM, 0.1), batch_size, 2), State.of(np.ones(1), 0)
        super().__init__(plan, state, Source(None, len(rows), 1), rows, 0)
        self.batches, self.steps = [], []

    def _steps(self, rows, schedule):
        edges, n_done, *_, losses = schedule
        self.batches += [rows[start:stop] for start, stop in pairwise(edges)]
        self.steps += range(n_done, n_done + len(edges) - 1)
        losses[:] = 0


@given(st.integers(1, 300), st.integers(1, 400), st.integers(1, 9))
def test_an_epoch_holds_each_row_once_in_even_batches(n_rows, size, per_call):
    rows = 3 * np.arange(n_rows)
    trainer, progress = Recorder(rows, size), []
    trainer.batches_per_call = per_call
    for _ in range(2):
        trainer.run_epoch(progress.append)
    first, second = np.concatenate(trainer.batches).reshape(2, -1)
    assert sorted(first) == sorted(second) == list(rows)
    assert n_rows < 20 or (first != second).any()
    sizes = [len(batch) for batch in trainer.batches]
    assert max(sizes) <= min(size, min(sizes) + 1)
    # The buffers are allocated for this many rows.
    assert max(sizes) == trainer._batch_size
    assert len(sizes) == 2 * np.ceil(n_rows / size)
    assert trainer.steps == list(range(len(sizes))) and progress[-1] == 1
