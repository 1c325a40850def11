"""Importances and collective weights, from changes to a sample of the rows."""

from functools import cached_property

import numpy as np
from scipy import sparse

from .._core.arrays import Array, Matrix
from .._core.inference import IDENTITY
from .._ensemble.model import Ensemble
from .._table.fields import Fields
from .._threads import Pool
from .redundancy import share_among_equivalents
from .walks import Terms, reader_slopes

#: The sample has this many rows, or fewer if they would hold too many values.
_MAX_ROWS, _MIN_ROWS, _MAX_VALUES = 2048, 48, 2**20
#: The networks divide the rows, and each takes between these numbers of them.
_OWN_ROWS = 256, 512
#: A mean over fewer rows than this says little.
_FEW_ROWS = 16
_N_CONTRAST_ROWS, _N_COMPARED_ROWS = 96, 256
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
        #: The fields of those numbers that are a column's own value.
        fields = layout.numbers.fields
        self._fields = fields[layout.table.is_column_value[fields]]
        self._columns = layout.table.number_origins[self._fields]
        self._summary = layout.numbers.summary.take(self._fields)
        self._ranges = (self._summary.high - self._summary.low).clip(1e-300)

    def _factors_of(self, values: Matrix, codes: Array) -> Matrix:
        block = self._layout.encode(Fields(values, codes), slice(None))
        return self._terms.factors(block)

    def _rows_of(self, member: int) -> Array:
        return (member * self._n_own + np.arange(self._n_own)) % self.n_rows

    @cached_property
    def _spans(self) -> Matrix:
        """One row of changes, from each number's least value to its greatest."""
        ends = np.zeros((2, self._values.shape[1]))
        ends[:, self._fields] = self._summary.low, self._summary.high
        factors = self._factors_of(ends, self._codes[[0, 0]])
        return factors[1:] - factors[:1]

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
        numbers, table = self._layout.numbers, self._layout.table
        fields = numbers.fields[: numbers.n_dense]
        own = np.flatnonzero(table.is_column_value[fields])
        columns = table.number_origins[fields[own]]
        values = self.block.dense[:_N_COMPARED_ROWS, own]
        shared = importances.copy()
        shared[:, columns] = share_among_equivalents(importances[:, columns], values)
        return shared

    def _spreads(self) -> Array:
        """Return each number's standard deviation, or less if outliers make it."""
        numbers = self._layout.numbers
        if numbers.scaling is None:
            return self._summary.deviation
        scales = numbers.scaling.scale[
            self._layout.table.is_column_value[numbers.fields]
        ]
        return np.fmin(self._summary.deviation, 1 / scales)

    def collective_weights(self, pool: Pool) -> Array:
        """Return the (columns, outputs) mean change in the scores per spread."""
        numbers, spreads = self._layout.numbers, self._spreads()
        # Nudges would fill the rows of sparse numbers, which go across their ranges.
        is_sparse = np.isin(self._fields, numbers.fields[numbers.n_dense :])
        shift = np.zeros((1, self._values.shape[1]))
        shift[0, self._fields] = _NUDGE * spreads * ~is_sparse
        if sparse.issparse(self._values):
            shift = sparse.csr_array(shift)[np.zeros(self.n_rows, int)]
        nudges = self._factors_of(self._values + shift, self._codes)
        nudges -= self._factors_of(self._values - shift, self._codes)
        n_outputs = self._model.outputs.width

        def of_member(member: int) -> Array:
            network, effects = (
                self._model.members[member].network(),
                self._terms.effects,
            )
            rows = self._rows_of(member)[: max(_MAX_ROWS // 2 // n_outputs, _FEW_ROWS)]
            out = np.zeros((len(spreads), n_outputs))
            for output, weights in enumerate(out.T):
                directions = np.tile(np.arange(n_outputs) == output, (len(rows), 1))
                slopes = reader_slopes(network, self.block, rows, directions)
                rises = effects(network, slopes, nudges, rows)[0, self._columns]
                weights[:] = rises / (2 * _NUDGE)
                if is_sparse.any():
                    mean = slopes.mean(axis=0, keepdims=True)
                    spans = effects(network, mean, self._spans, np.zeros(1, int))[0]
                    weights += is_sparse * spans[self._columns] * spreads / self._ranges
            return out

        weights = self._contrasts()
        members = range(len(self._model.members))
        weights[self._columns] = np.mean(pool.map(of_member, members), axis=0)
        return weights

    def _contrasts(self) -> Array:
        """Return the change in the scores from other categories to the commonest.

        It is per standard deviation of being that category. That is too long a step
        to go by slopes.
        """
        model, table = self._model, self._layout.table
        out = np.zeros((table.n_columns, model.outputs.width))
        fields = self._layout.categories[table.is_column_level[self._layout.categories]]
        fields = fields[[bool(table.levels[field].values) for field in fields]]
        if not len(fields):
            return out
        rows = np.arange(min(self.n_rows, _N_CONTRAST_ROWS))
        is_commonest = self._codes == 0
        flipped = self._codes[rows]
        signs = np.zeros((len(rows), table.n_columns))
        for field in fields:
            others = np.resize(self._codes[~is_commonest[:, field], field], len(rows))
            flipped[:, field] = others * is_commonest[rows, field]
            sign = np.where(is_commonest[rows, field], -1, 1)
            signs[:, table.category_origins[field]] = (
                sign * is_commonest[:, field].std()
            )
        changes = self._factors_of(self._values[rows], flipped) - self._factors[rows]
        steps = self._terms.walk(model.networks(), IDENTITY, self.block, rows, changes)
        before = model.mean_output(self.block.take(rows), IDENTITY)[steps.rows]
        rises = (steps.outputs - before) * signs[steps.rows, steps.terms, None]
        np.add.at(out, steps.terms, rises / len(rows))
        return out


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
