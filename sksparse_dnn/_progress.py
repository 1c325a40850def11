"""Progress bars and scikit-learn's callbacks, both behind the per-epoch hook."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from ._core.sparsity import hoyer
from ._core.training import Epoch, Hook
from ._sklearn import Task

#: Returns the fitted attributes of a model whose training stopped at this epoch.
Snapshot = Callable[[Epoch], dict[str, Any]]


@contextmanager
def progress_bar(
    name: str, total: int, is_shown: bool
) -> Iterator[Callable[..., None]]:
    """Lend a function that advances a bar, given the steps done and a note."""
    if not is_shown:
        yield lambda *_: None
        return
    # Most fits show no bar, so they shouldn't pay for the import.
    from rich import progress

    columns = (
        progress.TextColumn("{task.description:<22}"),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        progress.TextColumn("{task.fields[note]}"),
    )
    # Redirecting would swap sys.stdout for every thread.
    with progress.Progress(
        *columns, redirect_stdout=False, redirect_stderr=False
    ) as display:
        bar = display.add_task(name, total=total, note="")
        yield lambda steps, note="": display.update(bar, advance=steps, note=note)


class Reporter:
    """Opens the stages of one fit. It is the core's ``Monitor``."""

    def __init__(self, task: Task | None = None, verbose: bool = False) -> None:
        self._task = task if task is not None and task.is_watched else None
        self._verbose = verbose
        self.has_callbacks = self._task is not None

    @contextmanager
    def __call__(
        self, name: str, n_epochs: int, snapshot: Snapshot | None = None
    ) -> Iterator[Hook]:
        stage = self._task.begin(name, n_epochs) if self._task else None
        current = stage.begin("epoch") if stage else None

        def hook(epoch: Epoch) -> bool:
            nonlocal current
            if self._verbose:
                layers = epoch.objective.responses
                sparsity = np.mean([hoyer(layer, axis=1).mean() for layer in layers])
                advance(1, f"loss {epoch.loss.mean():.4g}  sparsity {sparsity:.2f}")
            if stage is None or current is None:
                return False
            is_usable = snapshot is not None and not epoch.diverged.any()
            stop = current.end(
                partial(snapshot, epoch) if snapshot and is_usable else None
            )
            if not (stop or epoch.is_last):
                current = stage.begin("epoch")
            return stop

        with progress_bar(name, n_epochs, self._verbose) as advance:
            yield hook
        if stage:
            stage.end()
