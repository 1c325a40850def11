"""The rows of one call to ``fit`` or ``partial_fit``, validated and encoded."""

from collections.abc import Callable
from copy import copy
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple, Self

import joblib
import numpy as np
from sklearn.utils import check_array

from .._core.arrays import Array
from .._core.objectives.supervised import Targets
from .._core.rows import CACHE_BYTES, Source
from . import splits
from .containers import as_container
from .fields import Fields
from .layout import Layout, checked_summary
from .number_rules import NumberOptions
from .scale_check import check_same_scale
from .splits import Split
from .table import Table
from .targets import Classes, Values

#: The cached properties that depend on the layout.
_ENCODED = "source", "unlabeled", "holdout", "fingerprint"
#: The share of the rows on which the short fits that choose columns validate.
_SELECTION_SHARE = 0.1


class Options(NamedTuple):
    """The parameters that decide how the rows are read."""

    #: The estimator's name, for messages.
    owner: str
    numbers: NumberOptions
    categorical_features: Any
    is_stream: bool
    seed: int


class TargetOptions(NamedTuple):
    """The parameters that decide how the targets are read and the rows are split."""

    classifies: bool
    loss: str
    class_weight: Any
    validation: Any
    quantile: Any


class Earlier(NamedTuple):
    """The encoders and totals of the fitted model that this call continues."""

    layout: Layout
    outputs: Classes | Values | None = None
    #: The sum and the number of the sample weights so far.
    weight_totals: tuple[float, float] = (0.0, 0.0)
    #: Whether the layout may learn from the new rows.
    grows: bool = True


def read_weights(sample_weight: Any, n_rows: int) -> Array:
    """Return valid sample weights, which may all be 0."""
    if isinstance(sample_weight, Real):
        sample_weight = np.full(n_rows, sample_weight)
    options = {"ensure_2d": False, "ensure_non_negative": True, "dtype": np.float64}
    weights = check_array(sample_weight, **options, input_name="sample_weight")
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight.shape == {weights.shape}, expected {(n_rows,)}!"
        )
    return weights


class Dataset:
    """The rows of X whose weight isn't 0."""

    def __init__(
        self,
        X: Any,
        options: Options,
        earlier: Earlier | None,
        sample_weight: Any = None,
    ) -> None:
        self.options = options
        self.seed = options.seed
        self.is_stream = options.is_stream
        self._memo: dict[Any, Any] = {}
        #: Whether the layout is learned here, rather than taken from a model.
        self.is_new = earlier is None
        if earlier is None:
            X = as_container(X)
        else:
            X = earlier.layout.table.check(X, owner=options.owner)
        self._weigh(sample_weight, X.shape[0], earlier)
        if earlier is None:
            rows = self.rows if len(self.rows) < X.shape[0] else None
            table, self.fields = Table.learn(
                X,
                options.categorical_features,
                rows,
                numbers_only=not options.numbers.is_on,
                is_stream=self.is_stream,
            )
            self.layout = Layout.learn(
                table, self.fields, self.rows, options.numbers, self.is_stream
            )
        elif earlier.grows:
            self.layout, self.fields = earlier.layout.grown(
                X, self.rows, options.numbers, self.is_stream
            )
        else:
            self.layout = earlier.layout
            self.fields = self.layout.table.read(X, warn_unseen=True)
        self._unlabeled_fields: Fields | None = None

    @cached_property
    def source(self) -> Source:
        """The encoded rows."""
        return self.layout.source(self.fields, self.rows).cached()

    @cached_property
    def unlabeled(self) -> Source | None:
        """The encoded rows that have no labels, if there are any."""
        data = self._unlabeled_fields
        return None if data is None else self._source_of(data)

    def _source_of(self, other: Fields) -> Source:
        rows = np.arange(other.n_rows)
        return self.layout.source(other, rows).cached(CACHE_BYTES // 2)

    def _weigh(self, sample_weight: Any, n_rows: int, earlier: Earlier | None) -> None:
        """Scale the weights to a mean of 1, over all the batches of a stream."""
        self.rows, weights = np.arange(n_rows), np.ones(n_rows)
        if sample_weight is not None:
            weights = read_weights(sample_weight, n_rows)
            self.rows = np.flatnonzero(weights)
            weights = weights[self.rows]
        if not len(self.rows):
            raise ValueError(
                "Sample weights must contain at least one non-zero number."
            )
        total, count = earlier.weight_totals if earlier and self.is_stream else (0, 0)
        n_seen = earlier.weight_totals[1] if earlier else 0
        top = weights.max()
        self.weight_totals = float(total + weights.sum()), float(count + len(weights))
        mean = (total / top + (weights / top).sum()) / self.weight_totals[1]
        weights = (weights / top / mean).astype(np.float32)
        self.weights = None if (weights == 1).all() else weights
        # A warm start may bring the same rows again, so they don't add up.
        if (factor := n_seen / self.weight_totals[1]) > 1:
            self.weight_totals = self.weight_totals[0] * factor, n_seen

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return len(self.rows)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all the data that pre-training reads."""
        tables = [(self.fields, self.rows)]
        if (other := self._unlabeled_fields) is not None:
            tables.append((other, np.arange(other.n_rows)))
        hashes = [splits.row_hashes(*pair) for pair in tables]
        numbers = self.layout.numbers
        encoders = numbers.fields, numbers.scaling, numbers.knots, self.layout.inputs
        return joblib.hash((hashes, self.weights, encoders))

    def remembered[Result](self, key: Any, compute: Callable[[], Result]) -> Result:
        """Return ``compute()``, cached under ``key`` for all the fits on this data."""
        if key not in self._memo:
            self._memo[key] = compute()
        return self._memo[key]

    def _read_beside(self, X: Any, name: str) -> Fields:
        """Read another argument of ``fit`` that has the columns of X."""
        table = self.layout.table
        data = table.read(table.check(X, name, owner=self.options.owner))
        rows = np.arange(data.n_rows)
        checked_summary(table, data, rows, self.options.numbers.is_on, name)
        return data


class LabeledDataset(Dataset):
    """Rows with their targets, and any validation rows and unlabelled rows."""

    def __init__(
        self,
        X: Any,
        y: Any,
        options: Options,
        target_options: TargetOptions,
        earlier: Earlier | None,
        *,
        sample_weight: Any = None,
        groups: Any = None,
        X_unlabeled: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        classes: Any = None,
    ) -> None:
        if y is None:
            raise ValueError(
                f"This {options.owner} estimator requires y to be passed, but the "
                "target y is None."
            )
        if (X_val is None) != (y_val is None):
            raise ValueError("X_val and y_val must be passed together.")
        super().__init__(X, options, earlier, sample_weight)
        self.target_options = target_options
        read = Classes.read if target_options.classifies else Values.read
        y = read(y, self.fields.n_rows)
        self.targets = self._learn_targets(y, classes, earlier and earlier.outputs)
        hashes = splits.read_groups(groups, y)
        self._groups = None if hashes is None else hashes[self.rows]
        self._splitter_arguments = X, y, groups
        self._validation: tuple[Fields, Targets] | None = None
        #: While columns are chosen, the rows that are kept for the final validation.
        self._reserved: Array | None = None
        if X_unlabeled is not None:
            self._unlabeled_fields = self._read_beside(X_unlabeled, "X_unlabeled")
            check_same_scale(
                self.layout.table, self.fields, self.rows, self._unlabeled_fields
            )
        if X_val is not None:
            data = self._read_beside(X_val, "X_val")
            y_val = self.outputs.encode(read(y_val, data.n_rows, "y_val"), "y_val")
            self._validation = data, self._targets(y_val, None)

    def restricted(self, support: Array) -> Self:
        """Return the same rows under a layout that reads only some columns."""

        def compute() -> Any:
            other = copy(self)
            for name in _ENCODED:
                vars(other).pop(name, None)
            arguments = self.fields, self.rows, self.options.numbers, self.is_stream
            other._memo = {}
            other.layout = Layout.learn(self.layout.table, *arguments, support)
            return other

        return self.remembered(("restricted", support.tobytes()), compute)

    @cached_property
    def holdout(self) -> tuple[Source, Targets] | None:
        """The encoded validation rows that the user gave, with their targets."""
        given = self._validation
        return given and (self._source_of(given[0]), given[1])

    def _learn_targets(self, y: Array, classes: Any, outputs: Any) -> Targets:
        loss = self.target_options.loss
        kept = y[self.rows]
        if not self.target_options.classifies:
            if outputs is None:
                levels = self.target_options.quantile
                outputs = Values.learn(kept, loss, self.weights, self.is_stream, levels)
            outputs = outputs.woken(kept, self.weights, self.is_stream)
            self.outputs: Classes | Values = outputs
            return self._targets(outputs.encode(kept), self.weights)
        if outputs is None:
            if self.is_stream and classes is None and y.ndim == 1:
                raise ValueError(
                    "classes must be passed on the first call to partial_fit."
                )
            outputs = Classes.learn(y, loss, classes)
        encoded = outputs.encode(kept)
        self.outputs = outputs.counted(encoded, self.weights)
        return self._targets(encoded, self.weights)

    def _targets(self, encoded: Array, weights: Array | None) -> Targets:
        class_weight = self.target_options.class_weight
        if class_weight is None or not isinstance(self.outputs, Classes):
            return Targets.of(encoded, weights)
        return Targets.of(
            encoded, weights, self.outputs.row_weights(encoded, class_weight)
        )

    @cached_property
    def given_splits(self) -> list[Split]:
        """The splits of the user's splitter, if early stopping would use one."""
        validation = self.target_options.validation
        if isinstance(validation, Real) or self.holdout or self.is_stream:
            return []
        return splits.splitter_splits(
            validation, *self._splitter_arguments, self._groups, self.rows
        )

    @property
    def has_one_group(self) -> bool:
        """Whether the rows all belong together, so that none can be held out."""
        return self._groups is not None and not np.ptp(self._groups)

    @cached_property
    def _samples(self) -> tuple[Array, Array, Array]:
        """A hash shared by a group or by duplicates, and two masks of rows to train on.

        Those of the second may be validated on as well.
        """
        none = np.zeros(self.n_rows, bool)
        if self._groups is not None:
            return self._groups, none, none
        hashes, y = self._hashes_and_targets
        if self.merged_counts is not None:
            return hashes, none, splits.heavy_cells(hashes, self.merged_counts)
        return *splits.sample_hashes(self.fields, self.rows, hashes, y), none

    @cached_property
    def _hashes_and_targets(self) -> tuple[Array, Array]:
        y = self.targets.classes if len(self.targets.classes) else self.targets.values
        return splits.row_hashes(self.fields, self.rows, self.layout.numbers), y

    @cached_property
    def merged_counts(self) -> Array | None:
        """The samples that each row stands for, if equal ones were merged."""
        if self.weights is None or self.is_stream:
            return None
        return splits.merged_counts(*self._hashes_and_targets, self.weights)

    def splits(self, n_networks: int) -> list[Split]:
        """Return the rows that each network trains on and holds out, if it can."""
        if self._reserved is not None:
            found = self._fraction_splits(_SELECTION_SHARE, n_networks, self._reserved)
        elif not self.layout.support.all():
            found = self._unseen_by_selection
        else:
            validation = self.target_options.validation
            found = self.given_splits or self._fraction_splits(validation, n_networks)
        return [found[n % len(found)] for n in range(n_networks if found else 0)]

    @cached_property
    def _unseen_by_selection(self) -> list[Split]:
        """The splits of a model whose columns are chosen without their held-out rows.

        With two, the ensemble still trains on every row. They must leave most rows.
        """
        validation = self.target_options.validation
        found = self.given_splits[:-3:-1] or self._fraction_splits(validation, 2)
        return found[: 1 + (2 * sum(len(held) for _, held in found) < self.n_rows)]

    def for_selection(self, validates: bool) -> Self:
        """Return the data on which to choose columns, which has no validation row."""
        other = copy(self)
        other._reserved = np.zeros(self.n_rows, bool)
        if validates and not (self.holdout or self.is_stream or self.has_one_group):
            for train, _ in self._unseen_by_selection:
                other._reserved |= ~np.isin(np.arange(self.n_rows), train)
        other.holdout, other.given_splits, other._memo = None, [], {}
        # One pass over a stream's first batch would be too little to judge by.
        other.is_stream = False
        return other

    def _fraction_splits(
        self, fraction: float, n_splits: int, is_reserved: Array | None = None
    ) -> list[Split]:
        if self.has_one_group:
            raise ValueError("Early stopping needs at least 2 groups, to hold one out.")
        rows, seed = np.arange(self.n_rows), self.seed
        if is_reserved is not None:
            rows, seed = rows[~is_reserved], seed + int(is_reserved.any())
        hashes, is_kept, is_heavy = (part[rows] for part in self._samples)
        arguments = fraction, n_splits, splits.places(hashes, seed), is_kept
        classes, one_class = self.targets.classes, np.zeros(len(rows), int)
        found = splits.fraction_splits(
            *arguments, classes[rows] if len(classes) else one_class
        )
        # Groups come first, even if each holds a whole class.
        if not found and self._groups is not None:
            found = splits.fraction_splits(*arguments, one_class)
        heavy = np.flatnonzero(is_heavy)
        return [(rows[np.union1d(train, heavy)], rows[held]) for train, held in found]
