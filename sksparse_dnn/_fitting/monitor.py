"""Hooks through which a fit is observed, and may be stopped, after each epoch."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._core.training.loop import Trainer
from .._threads import Pool, check_cancelled
from .model import Model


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

    #: Whether its stages have observers, and whether those may cut them short.
    is_watching = may_stop = False

    @contextmanager
    def stage(self, name: str, n_epochs: int) -> Iterator[Observer | None]:
        """Yield the observer of a stage, or None."""
        yield None


class Phase:
    """One model's part in a stage, which is advanced an epoch at a time."""

    def __init__(self, name: str, trainer: Trainer) -> None:
        self.name = name
        self.trainer = trainer
        #: Whether an observer has ended the stage.
        self.was_stopped = False

    def run_epoch(self) -> None:
        """Train for one epoch."""
        self.trainer.run_epoch(lambda _: check_cancelled())

    @property
    def has_overflowed(self) -> bool:
        """Whether the loss is no longer finite, so that it can't recover."""
        return not np.isfinite(self.trainer.losses[-1:]).all()

    @property
    def is_over(self) -> bool:
        """Whether no epoch is left."""
        is_done = len(self.trainer.losses) == self.trainer.plan.n_epochs
        return is_done or self.has_overflowed

    def snapshot(self) -> Any:
        """Return what the training would return if it stopped here, or None."""
        return None


#: Yields each phase for its caller to run, and then returns its result.
type Training[Result] = Generator[Phase, None, Result]


def _advance(training: Training[Any]) -> Any:
    """Return a training's next phase, or else its result."""
    try:
        return next(training)
    except StopIteration as end:
        return end.value


def run_alone[Result](training: Training[Result]) -> Result:
    """Run a training to its end, unwatched."""
    with np.errstate(all="ignore"):
        while isinstance(step := _advance(training), Phase):
            while not step.is_over:
                step.run_epoch()
    return step


def run_in_rounds[Result](
    trainings: Sequence[Training[Result]],
    monitor: Monitor,
    pool: Pool,
    assemble: Callable[[list[Result]], Model] | None = None,
) -> list[Result]:
    """Run trainings that have the same stages, and report to a monitor.

    A round is one epoch of each that is unfinished. ``assemble`` makes a model of
    their snapshots.
    """

    def snapshot(phases: list[Phase]) -> Model:
        assert assemble is not None
        return assemble([phase.snapshot() for phase in phases])

    while isinstance((phases := pool.map(_advance, trainings))[0], Phase):
        trainers = [phase.trainer for phase in phases]
        n_epochs = max(trainer.plan.n_epochs for trainer in trainers)
        has_snapshot = assemble and type(phases[0]).snapshot is not Phase.snapshot
        with monitor.stage(phases[0].name, n_epochs) as observer:
            is_last = is_stopped = False
            while not (is_last or is_stopped):
                unfinished = [phase for phase in phases if not phase.is_over]
                pool.map(lambda phase: phase.run_epoch(), unfinished)
                has_failed = any(phase.has_overflowed for phase in phases)
                is_last = has_failed or all(phase.is_over for phase in phases)
                if observer is not None:
                    own = partial(snapshot, phases)
                    is_usable = has_snapshot and not has_failed
                    epoch = Epoch(trainers, is_last, own if is_usable else None)
                    is_stopped = observer(epoch)
        for phase in phases:
            phase.was_stopped = is_stopped
    return phases
