"""Progress bars and scikit-learn's callbacks, as the monitor of a fit."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from .._core.equations.sparsity import mean_hoyer
from .._fitting.model import Model
from .._fitting.monitor import Epoch, Monitor, Observer
from .._sklearn import Task


@contextmanager
def progress_bar(
    name: str, total: int, is_shown: bool
) -> Iterator[Callable[..., None]]:
    """Yield a function that advances a bar, given the steps done and a note."""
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


def fitted_attributes(model: Model) -> dict[str, Any]:
    """Return the attributes that a fitted model gives its estimator."""
    table = model.layout.table
    attributes = model.attributes | {
        "_model": model,
        "settings_": model.provenance.settings,
        "n_features_in_": table.n_columns,
    }
    if table.feature_names is not None:
        attributes["feature_names_in_"] = table.feature_names
    return attributes


class Reporter(Monitor):
    """Shows each stage's progress, and makes it a task with a subtask per epoch."""

    def __init__(self, task: Task, verbose: bool) -> None:
        self._task, self._verbose = task, verbose
        self.may_stop = task.is_watched
        self.is_watching = task.is_watched or verbose

    @contextmanager
    def stage(self, name: str, n_epochs: int) -> Iterator[Observer | None]:
        if not self.is_watching:
            yield None
            return
        stage = self._task.begin(name, n_epochs)
        current = stage.begin("epoch")

        def observe(epoch: Epoch) -> bool:
            nonlocal current
            if self._verbose:
                loss = np.mean([trainer.losses[-1] for trainer in epoch.trainers])
                sparsity = mean_hoyer(epoch.trainers[0].responses).mean()
                advance(1, f"loss {loss:.4g}  sparsity {sparsity:.2f}")
            snapshot = epoch.snapshot
            stop = current.end(
                (lambda: fitted_attributes(snapshot())) if snapshot else None
            )
            if not (stop or epoch.is_last):
                current = stage.begin("epoch")
            return stop

        with progress_bar(name, n_epochs, self._verbose) as advance:
            yield observe
        stage.end()
