"""The labelled, unlabelled and held-out rows of one call to a network's ``fit``."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import joblib
import numpy as np
from sklearn.base import is_classifier

from . import _defaults, _splits, _targets
from ._base import draw_seed
from ._core.arrays import Array
from ._core.attribution import N_ROWS, Probe, make_probe
from ._core.batches import BatchSource
from ._core.fine_tuning import Supervision
from ._core.holdout import Holdout
from ._core.network import Targets
from ._core.screening import initial_log_scales
from ._data import read_inputs
from ._encoding import origins

#: Tags that keep apart the random streams of one seed.
INIT, BATCHES, SPLITS, SAMPLE = 11, 12, 13, 14


class SupervisedData:
    """Validated and encoded once, for all the candidates that learn from it."""

    def __init__(
        self,
        estimator: Any,
        X: Any,
        y: Any,
        *,
        resume: bool,
        is_stream: bool,
        sample_weight: Any = None,
        groups: Any = None,
        X_unlabeled: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        classes: Any = None,
    ) -> None:
        if y is None:
            raise ValueError(
                f"This {type(estimator).__name__} estimator requires y to be passed, "
                "but the target y is None."
            )
        if (X_val is None) != (y_val is None):
            raise ValueError("X_val and y_val must be passed together.")
        self.is_stream = is_stream
        self._estimator, self._X = estimator, X
        self._classifies = is_classifier(estimator)
        read = _targets.read_labels if self._classifies else _targets.read_values
        known = estimator if resume else estimator._donor()
        self.inputs = read_inputs(
            estimator, X, sample_weight, known=known, is_stream=is_stream
        )
        self._y = read(y, len(self.inputs.table.codes))
        self._groups = _splits.read_groups(groups, self._y)
        self.seed = (
            estimator._model["seed"] if resume else draw_seed(estimator.random_state)
        )
        self.outputs = estimator._model["outputs"] if resume else self._learn(classes)
        if resume and not self._classifies and not self.outputs["scale"].all():
            # A target that has been constant so far gets its scale now.
            old, new = self.outputs["scale"], self._learn(None)["scale"]
            if old.shape == new.shape:
                self.outputs = self.outputs | {"scale": np.where(old > 0, old, new)}
        self.targets = self._targets_of(self._y[self.inputs.rows], "y", count=True)
        self._unlabeled_table = self.unlabeled = self._own_holdout = None
        if X_unlabeled is not None:
            self._unlabeled_table, self.unlabeled = self.inputs.companion(
                X_unlabeled, "X_unlabeled"
            )
        if X_val is not None:
            _, source = self.inputs.companion(X_val, "X_val")
            y_val = read(y_val, source.n_rows, "y_val")
            self._own_holdout = Holdout(source, self._targets_of(y_val, "y_val"))
        self._supervisions: dict[tuple[int, bool], Supervision] = {}
        self._log_scales: dict[tuple[int, bool], Array] = {}

    def _learn(self, classes: Any) -> _targets.Outputs:
        loss, inputs = self._estimator.loss, self.inputs
        if not self._classifies:
            y = self._y[inputs.rows]
            return _targets.learn_values(y, loss, inputs.weights, self.is_stream)
        if self.is_stream and classes is None and self._y.ndim == 1:
            raise ValueError("classes must be passed on the first call to partial_fit.")
        return _targets.learn_classes(self._y, loss, classes)

    def _targets_of(self, y: Array, name: str, count: bool = False) -> Targets:
        if not self._classifies:
            return _targets.value_targets(self.outputs, y, name)
        targets = _targets.class_targets(self.outputs, y, name)
        if count:
            self.outputs = _targets.counted(self.outputs, targets, self.inputs.weights)
        if (class_weight := self._estimator.class_weight) is None:
            return targets
        weights = _targets.class_weights(self.outputs, targets, class_weight)
        return replace(targets, loss_weights=weights)

    @cached_property
    def shape(self) -> _defaults.Shape:
        """What the "auto" values are chosen from."""
        return self.inputs.shape(self.is_stream)._replace(
            n_unlabeled=self.unlabeled.n_rows if self.unlabeled else 0,
            n_outputs=self.targets.n_outputs,
            classifies=self._classifies,
        )

    @cached_property
    def given_splits(self) -> list[_splits.Split]:
        """The splits of the user's splitter, if early stopping would use one."""
        validation = self._estimator.validation
        if _splits.is_fraction(validation) or self._own_holdout or self.is_stream:
            return []
        rows = self.inputs.rows
        return [
            *_splits.splitter_splits(validation, self._X, self._y, self._groups, rows)
        ]

    @property
    def has_given_holdout(self) -> bool:
        """Whether the user said which rows to validate on."""
        return bool(self._own_holdout or self.given_splits)

    @property
    def has_one_group(self) -> bool:
        """Whether the rows all belong together, so that none can be held out."""
        groups = self._groups
        return groups is not None and len(set(groups[self.inputs.rows])) == 1

    @cached_property
    def probe(self) -> Probe:
        """The rows on which a trained model is described."""
        source, encoding = self.inputs.source, self.inputs.encoding
        n_rows = min(N_ROWS, max(8, source.n_rows // 8)) if self.is_stream else N_ROWS
        n_columns, n_numeric = encoding["n_columns"], len(encoding["numeric"])
        return make_probe(source, origins(encoding), n_columns, n_numeric, n_rows)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all the data that pre-training reads."""
        inputs = self.inputs
        parts = (inputs.table, inputs.rows, inputs.weights, inputs.encoding)
        return joblib.hash((*parts, self._unlabeled_table), coerce_mmap=True)

    def pretraining_rows(self, limit: int) -> tuple[BatchSource, Array | None]:
        """Return at most ``limit`` rows, labelled or not, and their weights."""
        source, weights = self.inputs.source, self.inputs.weights
        if self.unlabeled:
            source = source.followed_by(self.unlabeled)
            if weights is not None:
                weights = np.append(weights, np.ones(self.unlabeled.n_rows, np.float32))
        if source.n_rows > limit:
            rng = np.random.default_rng([self.seed, SAMPLE])
            rows = np.sort(rng.choice(source.n_rows, limit, replace=False))
            source = source.subset(rows)
            weights = None if weights is None else weights[rows]
        return source, None if weights is None else weights[None]

    def supervision(self, n_networks: int, early_stopping: bool) -> Supervision:
        """Return the rows for fine-tuning an ensemble."""
        key = (n_networks, early_stopping)
        if key not in self._supervisions:
            self._supervisions[key] = self._supervise(*key)
        return self._supervisions[key]

    def log_scales(self, n_networks: int, early_stopping: bool) -> Array:
        """Return where the input scales of an ensemble start."""
        key = (n_networks, early_stopping)
        if key not in self._log_scales:
            self._log_scales[key] = initial_log_scales(self.supervision(*key))
        return self._log_scales[key]

    def _supervise(self, n_networks: int, early_stopping: bool) -> Supervision:
        source, weights, targets = self.inputs.source, self.inputs.weights, self.targets
        whole = Supervision(
            source,
            targets,
            None if weights is None else weights[None],
            unlabeled=self.unlabeled if targets.loss == "softmax" else None,
        )
        if early_stopping and self._own_holdout:
            return whole._replace(holdouts=[self._own_holdout] * n_networks)
        if not (early_stopping and (splits := self._split(n_networks))):
            return whole
        holdouts, row_weights = [], np.zeros((n_networks, source.n_rows), np.float32)
        for network, (train, held) in enumerate(splits):
            row_weights[network, train] = 1 if weights is None else weights[train]
            held_targets = targets.take(held)
            if weights is not None:
                factor = held_targets.loss_weights
                product = weights[held] * (1 if factor is None else factor)
                held_targets = replace(held_targets, loss_weights=product)
            holdouts.append(Holdout(source.subset(held), held_targets))
        # All networks see the same batches, so only rows that none uses can be skipped.
        used = np.flatnonzero(row_weights.any(axis=0))
        if len(used) < source.n_rows:
            whole = whole._replace(
                source=source.subset(used), targets=targets.take(used)
            )
            row_weights = np.ascontiguousarray(row_weights[:, used])
        row_weights /= row_weights.mean(axis=1, keepdims=True)
        return whole._replace(row_weights=row_weights, holdouts=holdouts)

    def _split(self, n_networks: int) -> list[_splits.Split]:
        if given := self.given_splits:
            return [given[network % len(given)] for network in range(n_networks)]
        values = self.targets.values
        return _splits.fraction_splits(
            self._estimator.validation,
            n_networks,
            values if values.ndim == 1 else np.zeros(len(values), int),
            None if self._groups is None else self._groups[self.inputs.rows],
            np.random.default_rng([self.seed, SPLITS]),
        )
