"""Importances and collective weights, from changes to a sample of the rows."""

from functools import cached_property, partial

import numpy as np
from scipy import sparse

from .._core.arrays import Array, Matrix, dense
from .._core.inference import IDENTITY, outputs
from .._ensemble.model import Ensemble
from .._table.fields import Fields
from .._threads import Pool
from .redundancy import share_among_equivalents
from .walks import Terms, reader_slopes

#: The sample has this many rows, or fewer if they would hold too many values.
_MAX_ROWS, _MIN_ROWS, _MAX_VALUES = 2048, 48, 2**18
#: The networks divide the rows, and each takes between these numbers of them.
_OWN_ROWS = 256, 512
#: A mean over fewer rows than this says little.
_FEW_ROWS = 16
_N_COMPARED_ROWS = 256
#: A network takes about this many steps each way, whatever the number of columns.
_MAX_STEPS = 4096
#: A number moves this share of its spread each way, which evens out its table.
_NUDGE = 0.1


class Sample:
    """Some training rows, and what changing their columns does to the scores."""

    def __init__(self, model: Ensemble, data: Fields, rows: Array) -> None:
        self._model = model
        self._layout = layout = model.layout
        self._terms = Terms(layout)
        size = np.clip(_MAX_VALUES // layout.values_per_row(data), _MIN_ROWS, _MAX_ROWS)
        n_own = int(np.clip(size // len(model.members), *_OWN_ROWS))
        self.n_rows = min(int(size), len(rows), n_own * len(model.members))
        self._n_own = min(n_own, self.n_rows)
        rows = rows[np.random.default_rng(0).choice(len(rows), self.n_rows, False)]
        self._values = data.numbers(rows)
        self._codes = data.codes[rows]
        self.block = layout.encode(Fields(self._values, self._codes), slice(None))
        self._factors = self._terms.factors(self.block)
        #: Each row takes the values of the next.
        self.swaps = self._factors[np.roll(np.arange(len(rows)), -1)] - self._factors
        #: Only the numbers that are a column's own value have a slope or a range.
        self._is_value = layout.table.is_column_value[layout.numbers.fields]
        self._fields = layout.numbers.fields[self._is_value]
        self._columns = layout.table.number_origins[self._fields]
        self._summary = layout.numbers.summary.take(self._fields)
        self._ranges = (self._summary.high - self._summary.low).clip(1e-300)

    def _factors_of(self, values: Matrix, codes: Array) -> Matrix:
        block = self._layout.encode(Fields(values, codes), slice(None))
        return self._terms.factors(block)

    def _rows_of(self, member: int) -> Array:
        return (member * self._n_own + np.arange(self._n_own)) % self.n_rows

    def _between(self, starts: Array, ends: Array) -> Matrix:
        """Return one row of changes, which takes each number from start to end."""
        values = np.zeros((2, self._values.shape[1]))
        values[:, self._fields] = starts, ends
        factors = self._factors_of(values, self._codes[[0, 0]])
        return factors[1:] - factors[:1]

    @cached_property
    def _spans(self) -> Matrix:
        return self._between(self._summary.low, self._summary.high)

    def importances(self, member: int) -> Array:
        """Return each column's mean absolute effect on a network's scores."""
        network, terms = self._model.members[member].network(), self._terms
        rows = self._rows_of(member)
        # Summing the outputs with random signs needs only one backward pass for all.
        shape = len(rows), self._model.outputs.width
        directions: Array = np.random.default_rng(0).choice([-1.0, 1.0], shape)
        if self._model.outputs.loss_name == "softmax":
            directions[:, 0] = -directions[:, -1]
            directions -= directions.mean(axis=1, keepdims=True)
        slopes = reader_slopes(network, self.block, rows, directions)
        sizes = terms.effects(network, slopes, self.swaps, rows)[1]

        # The rows may miss a number that rarely varies. If it had only the two ends of
        # its range, this is how often two rows would differ in it.
        chances = 2 * (self._summary.deviation / self._ranges) ** 2
        is_rare = chances * len(rows) < _FEW_ROWS / 2
        if is_rare.any():
            few = slopes[:_FEW_ROWS]
            spans = terms.effects(network, few, self._spans, np.zeros(len(few), int))[1]
            columns = self._columns[is_rare]
            sizes[columns] = np.fmax(sizes[columns], spans[columns] * chances[is_rare])
        return terms.by_column(sizes)

    def shared(self, importances: Array) -> Array:
        """Spread (networks, columns) importances over numbers that are equivalent."""
        own = np.flatnonzero(self._is_value[: self._layout.numbers.n_dense])
        columns = self._columns[: len(own)]
        values = self.block.dense[:_N_COMPARED_ROWS, own]
        shared = importances.copy()
        shared[:, columns] = share_among_equivalents(importances[:, columns], values)
        return shared

    def collective_weights(self, pool: Pool) -> Array:
        """Return the (columns, outputs) mean change in the scores per spread.

        A column with a table can bend sharply, so the networks take its steps. Any
        other is one input, and goes by their slopes.
        """
        model, numbers, table = self._model, self._layout.numbers, self._layout.table
        summary = self._summary
        spreads, centres = summary.deviation, summary.mean
        if numbers.scaling is not None:
            # The scale is robust, so outliers can't inflate the spread.
            spreads = np.fmin(spreads, 1 / numbers.scaling.scale[self._is_value])
            centres = numbers.scaling.offset[self._is_value]
        nudges = _NUDGE * spreads
        # Beyond its range a table says nothing of the rows.
        bounds = np.array([summary.low + nudges, summary.high - nudges])
        has_table = np.isin(np.flatnonzero(self._is_value), numbers.knots.numbers)
        units = np.full(table.n_columns, 1 / (2 * _NUDGE))
        fields = self._layout.categories[table.is_column_level[self._layout.categories]]
        fields = fields[[bool(table.levels[field].values) for field in fields]]
        units[table.category_origins[fields]] = (self._codes[:, fields] == 0).std(
            axis=0
        )

        parts = []
        if n_steps := int(has_table.sum()) + len(fields):
            shifts = self._shifts(has_table, nudges, bounds)
            sides = [*map(self._side, shifts, self._contrast(fields), strict=True)]
            n_rows = max(_MAX_STEPS // n_steps, _FEW_ROWS)
            parts.append(partial(self._by_steps, sparse.vstack(sides), n_rows))
        if not has_table.all():
            centres = np.clip(centres, *bounds)
            nudges = nudges * ~has_table
            change = self._between(centres - nudges, centres + nudges)
            parts.append(partial(self._by_slopes, change))
        weights = np.zeros((self._terms.count, model.outputs.width))
        for part in parts:
            weights += sum(pool.map(part, range(len(model.members))))
        return weights[: len(units)] * units[:, None] / len(model.members)

    def _shifts(self, own: Array, nudges: Array, bounds: Array) -> list[Matrix]:
        """Return what takes some numbers of each row a nudge down, and a nudge up."""
        fields, scaling = self._fields[own], self._layout.numbers.scaling
        values = dense(self._values[:, fields]).astype(float)
        if scaling is not None:
            values[values == scaling.missing_code[self._is_value][own]] = np.nan
        inwards = values.clip(*bounds[:, own]) - values
        places = np.tile(fields, self.n_rows), len(fields) * np.arange(self.n_rows + 1)
        shifts = np.nan_to_num([inwards - nudges[own], inwards + nudges[own]])
        return [
            sparse.csr_array((s.ravel(), *places), self._values.shape) for s in shifts
        ]

    def _contrast(self, fields: Array) -> tuple[Array, Array]:
        """Return codes without some fields' commonest category, and with it alone."""
        without, alone = self._codes.copy(), self._codes.copy()
        alone[:, fields] = 0
        for field in fields:
            codes = without[:, field]
            codes[codes == 0] = np.resize(codes[codes != 0], (codes == 0).sum())
        return without, alone

    def _side(self, shift: Matrix, codes: Array) -> Matrix:
        return self._factors_of(self._values + shift, codes) - self._factors

    def _by_steps(self, sides: Matrix, n_rows: int, member: int) -> Array:
        """Return the mean rise from the first half of some changes to the second."""
        network = self._model.members[member].network()
        rows = self._rows_of(member)[:n_rows]
        changes = sides[np.append(rows, self.n_rows + rows)]
        origins = np.tile(rows, 2)
        steps = self._terms.walk([network], IDENTITY, self.block, origins, changes)
        before = outputs(network, self.block, rows)[steps.rows % len(rows)]
        signs = np.where(steps.rows < len(rows), -1, 1)[:, None]
        out = np.zeros((self._terms.count, before.shape[1]))
        np.add.at(out, steps.terms, signs * (steps.outputs - before))
        return out / len(rows)

    def _by_slopes(self, change: Matrix, member: int) -> Array:
        """Return the mean rise that one row of changes makes, to first order."""
        network = self._model.members[member].network()
        n_outputs = self._model.outputs.width
        rows = self._rows_of(member)[: max(_MAX_ROWS // 2 // n_outputs, _FEW_ROWS)]
        rises = []
        for direction in np.eye(n_outputs):
            directions = np.tile(direction, (len(rows), 1))
            slopes = reader_slopes(network, self.block, rows, directions)
            rises.append(self._terms.mean_effects(network, slopes, change))
        return np.transpose(rises)


def as_shares(importances: Array) -> Array:
    """Return each network's importances as shares of their sum."""
    return importances / (importances.sum(axis=1, keepdims=True) + 1e-300)


def attribute(model: Ensemble, sample: Sample, pool: Pool) -> dict[str, Array]:
    """Return the collective weights and the importances, by their public names."""
    with np.errstate(all="ignore"):
        weights = np.nan_to_num(sample.collective_weights(pool))
        each = np.array(pool.map(sample.importances, range(len(model.members))))
    if model.outputs.loss_name == "softmax":
        weights -= weights.mean(axis=1, keepdims=True)
    elif model.outputs.loss_name != "poisson":
        weights *= getattr(model.outputs, "scale", 1.0)
    importances = as_shares(sample.shared(each))
    return {
        "collective_weights_": weights,
        "feature_importances_": importances.mean(axis=0),
        "feature_importances_std_": importances.std(axis=0),
    }
