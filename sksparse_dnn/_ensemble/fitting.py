"""Fitting an ensemble, whose members don't depend on each other."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from .._core.equations.workspace import Network
from .._fitting.failures import refuse_oversized
from .._fitting.model import Model
from .._fitting.monitor import Monitor, Training, run_alone, run_in_rounds
from .._fitting.shape import Params
from .._fitting.sharing import is_sharing, shared
from .._fitting.stage import provenance_of
from .._table.dataset import LabeledDataset
from .._table.splits import Split
from .._threads import distribute, has_remote_workers, training_pool
from .._version import __version__
from .early_stopping import with_stage
from .fine_tuning import Trained
from .member import Resumed, Start, architecture_of, fit_member
from .model import Ensemble
from .pretraining import pretrain
from .recipe import Recipe

#: Below this many multiplications in all, starting threads would take longer.
_BRIEF_WORK = 5e7


class Workers(NamedTuple):
    """Where members are trained, and who watches."""

    n_jobs: int | None = None
    monitor: Monitor = Monitor()
    #: A ``joblib.Memory`` for the pre-trained layers, or None.
    memory: Any = None


def fit_ensemble(
    recipes: Sequence[Recipe],
    data: LabeledDataset,
    fixed: Params,
    workers: Workers,
    earlier: Ensemble | None = None,
    donor: Model | None = None,
    describe: Callable[[Ensemble], Ensemble] = lambda model: model,
) -> Ensemble:
    """Continue an ``earlier`` ensemble, or train a new one.

    ``fixed`` holds the parameters that later calls must not change. The hidden layers
    of a ``donor`` are reused, and ``describe`` completes the models that callbacks get.
    """
    starts = _starts(recipes, earlier, donor)
    work = _checked_work(recipes, data, starts)
    if not has_remote_workers():
        # Otherwise each thread would encode the rows, and hold a copy of its own.
        _ = data.source, data.unlabeled
    # A callback could cut pre-training short, and that must not be reused.
    is_reusable = workers.memory is not None or is_sharing()
    if is_reusable and earlier is None and not workers.monitor.may_stop:
        starts = _reused_pretraining(recipes, data, starts, workers, work)
    settings = recipes[0].settings | {"n_networks": len(recipes)}
    provenance = provenance_of(recipes[0].fine_tuning.stage, data, fixed, settings)

    def assemble(results: list[Trained]) -> Ensemble:
        report = results[0].report if earlier is None else earlier.report
        for histories in zip(*(result.histories for result in results), strict=True):
            report = with_stage(report, histories, data.outputs.loss)
        members = [result.member for result in results]
        return Ensemble(data.layout, provenance, data.outputs, members, report)

    plans = zip(recipes, _splits(recipes, data), starts, strict=True)
    trainings = [
        partial(fit_member, r, data, split, start) for r, split, start in plans
    ]
    results = _run(trainings, workers, work, lambda parts: describe(assemble(parts)))
    return assemble(results)


def _starts(
    recipes: Sequence[Recipe], earlier: Ensemble | None, donor: Model | None
) -> Sequence[Start]:
    if earlier is not None:
        return [Resumed(member, earlier.layout) for member in earlier.members]
    if donor is None:
        return [None] * len(recipes)
    networks, own = donor.networks(), recipes[0].pretraining
    theirs = networks[0].architecture
    if theirs.activation != own.activation:
        raise ValueError(
            f"pretrained has {donor.activation} units, so it needs "
            f"activation={donor.activation!r}."
        )
    if len(theirs.widths) > 2 and theirs.concatenates != own.concatenates:
        raise ValueError(
            "pretrained has weights of other shapes than input_enhancement asks for: "
            "the upper layers of only one of the two networks read the input."
        )
    return [networks[n % len(networks)] for n in range(len(recipes))]


def _splits(recipes: Sequence[Recipe], data: LabeledDataset) -> list[Split | None]:
    splits: list[Any] = []
    if recipes[0].fine_tuning.patience and not data.holdout:
        find = partial(data.splits, len(recipes))
        splits = data.remembered(("splits", len(recipes)), find)
    return splits or [None] * len(recipes)


class _Work(NamedTuple):
    """The multiplications of the first member's batch, and those of the whole fit."""

    per_batch: int
    total: float


def _checked_work(
    recipes: Sequence[Recipe], data: LabeledDataset, starts: Sequence[Start]
) -> _Work:
    """Estimate the work, and raise at once if there is no memory for it."""
    shapes = [architecture_of(r, data, s) for r, s in zip(recipes, starts, strict=True)]
    plan = recipes[0].fine_tuning.stage.plan
    n_rows = min(plan.batch_size, data.n_rows)
    refuse_oversized(
        sum(shape.sections.total for shape in shapes),
        n_rows * sum(sum(shape.widths) for shape in shapes),
        "hidden_layer_sizes, n_networks or batch_size",
    )
    per_row = sum(shape.work_per_row for shape in shapes)
    return _Work(n_rows * shapes[0].work_per_row, per_row * data.n_rows * plan.n_epochs)


def _reused_pretraining(
    recipes: Sequence[Recipe],
    data: LabeledDataset,
    donors: Sequence[Any],
    workers: Workers,
    work: _Work,
) -> Sequence[Start]:
    """Return the members' pre-trained layers, from a cache if one has them."""
    own = tuple(recipe.pretraining for recipe in recipes)
    trainings = [
        partial(pretrain, r, data, d) for r, d in zip(own, donors, strict=True)
    ]
    train = partial(_run, trainings, workers, work)
    if workers.memory is not None:
        known = [donor.parameters for donor in donors if isinstance(donor, Network)]
        key = __version__, data.fingerprint, data.seed, own, known
        train = partial(workers.memory.cache(_call, ignore=["function"]), key, train)
    return shared(lambda: (data, own), train)


def _call(key: Any, function: Any) -> Any:
    """Call a function, whose result joblib caches under ``key``."""
    return function()


def _run[Result](
    trainings: Sequence[Callable[[], Training[Result]]],
    workers: Workers,
    work: _Work,
    assemble: Callable[[list[Result]], Model] | None = None,
) -> list[Result]:
    """Run trainings through joblib. Watched ones, and a lone one, stay here."""
    is_lone = len(trainings) == 1 and not has_remote_workers()
    if workers.monitor.is_watching or is_lone:
        with training_pool(workers.n_jobs, len(trainings), work.per_batch) as pool:
            started = [start() for start in trainings]
            return run_in_rounds(started, workers.monitor, pool, assemble)
    tasks = [partial(_start_and_run, start) for start in trainings]
    return distribute(tasks, workers.n_jobs, work.total < _BRIEF_WORK)


def _start_and_run[Result](start: Callable[[], Training[Result]]) -> Result:
    return run_alone(start())
