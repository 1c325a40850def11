"""Hooks through which a fit is observed, and may be stopped, after each epoch."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import numpy as np

from .._core.training.loop import Trainer
from .._model.base import Model
from .._threads import Pool, check_cancelled


class Epoch(NamedTuple):
    """What is known at the end of an epoch."""

    trainers: Sequence[Trainer]
    #: Whether the stage ends here, whatever the observer says.
    is_last: bool
    #: Returns the model that stopping here would give, if there is one yet.
    snapshot: Callable[[], Model] | None = None


#: Called on the calling thread after each epoch; returns True to stop the stage.
type Observer = Callable[[Epoch], bool]


class Monitor:
    """Opens the stages of a fit. This one lets them run unwatched."""

    #: Whether an observer may cut a stage short.
    may_stop = False

    @contextmanager
    def stage(self, name: str, n_epochs: int) -> Iterator[Observer | None]:
        """Yield the observer of a stage, or None."""
        yield None


def has_overflowed(trainer: Trainer) -> bool:
    """Say whether a trainer's loss is no longer finite, so that it can't recover."""
    return not np.isfinite(trainer.losses[-1])


def run_stage(
    name: str,
    trainers: Sequence[Trainer],
    monitor: Monitor,
    pool: Pool,
    snapshot: Callable[[], Model] | None = None,
) -> None:
    """Train for the plan's epochs, pausing after each only if it is observed."""

    def run(n_epochs: int, trainer: Trainer) -> None:
        for _ in range(n_epochs):
            trainer.run_epoch(lambda _: check_cancelled())
            if has_overflowed(trainer):
                break

    n_epochs = trainers[0].plan.n_epochs
    with monitor.stage(name, n_epochs) as observer:
        if observer is None:
            pool.map(partial(run, n_epochs), trainers)
            return
        for epoch in range(n_epochs):
            pool.map(partial(run, 1), trainers)
            has_failed = any(map(has_overflowed, trainers))
            is_last = has_failed or epoch + 1 == n_epochs
            if (
                observer(Epoch(trainers, is_last, None if has_failed else snapshot))
                or is_last
            ):
                return
