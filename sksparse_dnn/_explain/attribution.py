"""How the outputs of an ensemble depend on the columns of X."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._core.arrays import Array, Matrix
from .._core.effects import Effects, reader_slopes
from .._core.inference import outputs
from .._core.rows import Block
from .._data.columns import MISSING, Table
from .._threads import Pool
from .ensemble import Ensemble
from .redundancy import share_among_equivalents

#: The number of sampled rows for the whole ensemble, and the least for each network.
_N_ROWS, _MIN_ROWS = 2048, 256
#: With many columns fewer rows are sampled, to bound rows times terms.
_FEWEST_ROWS, _MAX_VALUES = 48, 2**17
#: The step of the encoders' finite differences, in units of a number's spread.
_STEP = 2e-3
#: A number that varies in fewer of a network's rows is judged by its overall spread.
_MIN_VARYING_ROWS = 8
_N_CONTRAST_ROWS = 96


class Terms(NamedTuple):
    """The groups of inputs whose effects are added up: fields, and pairs of them."""

    #: The term of each input of a predicting network; -1 leaves a sparse number out.
    of_input: Array
    #: The term of each field; -1 if it has none.
    of_field: Array
    #: Of shape (terms, columns of X): each column's share of each term.
    shares: Matrix


def terms_of(model: Ensemble, with_sparse: bool = False) -> Terms:
    """Return the terms of a model's inputs."""
    encoding, keys = model.encoding, model.encoding.keys.fields
    n_numbers, origins = len(encoding.schema.number_origins), encoding.field_origins
    unseen = n_numbers + encoding.categories.fields
    fields = np.append(encoding.input_fields, unseen)
    if encoding.numbers.is_sparse and not with_sparse:
        fields[: len(encoding.numbers.fields)] = -1
    used = np.unique(fields[fields >= 0])
    of_field = np.full(len(origins) + 1, -1)
    of_field[used] = np.arange(len(used))
    is_pair = keys[:, 0] != keys[:, 1]
    of_key = np.where(
        is_pair, len(used) + np.cumsum(is_pair) - 1, of_field[n_numbers + keys[:, 0]]
    )
    statistics = np.repeat(of_key, len(model.statistics_inputs) // max(len(keys), 1))
    of_input = np.insert(of_field[fields], encoding.inputs.n_dense, statistics)
    columns = origins[np.vstack([np.c_[used, used], n_numbers + keys[is_pair]])]
    where = np.repeat(np.arange(len(columns)), 2), columns.ravel()
    shape = len(columns), encoding.schema.n_columns
    shares = sparse.csr_array((np.full(columns.size, 0.5), where), shape=shape)
    return Terms(of_input, of_field[:-1], shares)


class Sample:
    """Some training rows, encoded as they are and shifted for finite differences."""

    def __init__(self, model: Ensemble, table: Table, rows: Array) -> None:
        encoding, numbers = model.encoding, model.encoding.numbers
        self.terms = terms_of(model)
        most = max(_MAX_VALUES // max(self.terms.shares.shape[0], 1), _FEWEST_ROWS)
        own_rows = np.clip(_N_ROWS // len(model.members), _MIN_ROWS, 2 * _MIN_ROWS)
        self.n_per_network = min(int(own_rows), most)
        size = min(len(rows), self.n_per_network * len(model.members))
        self.n_per_network, self.is_whole = (
            min(self.n_per_network, size),
            size == len(rows),
        )
        rows = rows[np.random.default_rng(0).choice(len(rows), size, replace=False)]
        self.block, self.codes = encoding.encode(table, rows), table.codes[rows]
        self.summary = numbers.summary.take(numbers.fields)
        #: How much a number's input changes near its centre, per unit of the user's.
        self.scale = np.ones(len(numbers.fields))
        self.step = _STEP * self.summary.deviation
        if numbers.scaling is not None:
            self.scale = numbers.scaling.scale * numbers.scaling.gain
            self.step = np.divide(
                _STEP, self.scale, where=self.scale > 0, out=self.step
            )
        self.nudged = [self.block] * 2
        if not numbers.is_sparse:
            shifts = -self.step / 2, self.step / 2
            self.nudged = [
                encoding.encode(table, rows, shift=shift) for shift in shifts
            ]

    @property
    def rows_differ(self) -> bool:
        """Whether a sound network would respond differently to some of the rows."""
        block, n_rows = self.block, len(self.codes)
        is_even = np.ptp(np.diff(block.starts)) == 0
        parts = [block.numbers, *(p.reshape(n_rows, -1) for p in block[4:6] if is_even)]
        return not is_even or any((part != part[0]).any() for part in parts)

    def rows_of(self, member: int) -> Array:
        """Return the rows on which a network is measured."""
        first = member * self.n_per_network
        return np.arange(first, first + self.n_per_network) % len(self.codes)


def _linearised(
    model: Ensemble, sample: Sample, member: int, rows: Array, directions: Array
) -> tuple[Effects, Block, Array]:
    """Linearise a network at some rows. Also returns its block and readers' slopes."""
    network, block = (
        model.network(member),
        model.members[member].with_statistics(sample.block),
    )
    slopes = reader_slopes(network, block, rows, directions.astype(np.float32))
    return Effects(network, slopes, sample.terms.of_input), block, slopes


def _sparse_weights(model: Ensemble, member: int) -> Array:
    network = model.network(member)
    lookups = network.architecture.input_weights(network.parameters)[2]
    return lookups[: len(model.encoding.numbers.fields)]


def _collective_weights(model: Ensemble, sample: Sample, member: int) -> Array:
    """Return a network's (columns, outputs) mean slopes in the numbers."""
    encoding, n_outputs, terms = model.encoding, model.outputs.width, sample.terms
    numbers, schema = encoding.numbers, encoding.schema
    own = sample.rows_of(member)[: max(2 * sample.n_per_network // n_outputs, 16)]
    if sample.is_whole and len(sample.codes) * n_outputs <= _N_ROWS:
        own = np.arange(len(sample.codes))
    rows, directions = (
        np.tile(own, n_outputs),
        np.repeat(np.eye(n_outputs), len(own), 0),
    )
    effects, block, slopes = _linearised(model, sample, member, rows, directions)
    out = np.zeros((schema.n_columns, n_outputs))
    if numbers.is_sparse:
        mean = slopes.reshape(n_outputs, len(own), -1).mean(axis=1)
        per_unit = _sparse_weights(model, member) @ mean.T * sample.scale[:, None]
    else:
        ends = ((b._replace(statistics=block.statistics), rows) for b in sample.nudged)
        rise = effects.between(*ends).reshape(n_outputs, len(own), -1).mean(axis=1).T
        per_unit = rise[terms.of_field[numbers.fields]] / sample.step[:, None].clip(
            1e-300
        )
    is_value = schema.is_column_value[numbers.fields]
    per_deviation = np.nan_to_num(per_unit * sample.summary.deviation[:, None])
    out[schema.number_origins[numbers.fields[is_value]]] = per_deviation[is_value]
    return out


def _category_contrast(model: Ensemble, sample: Sample, index: int) -> Array:
    """Return the change in the scores from a field's other categories to its commonest.

    It is per standard deviation of being that category. A category is too long a step
    for a linearisation, so the networks are run on both sides of it.
    """
    encoding, categories = model.encoding, model.encoding.categories
    column = sample.codes[:, categories.fields[index]]
    if not len(others := column[column != 0]) or len(others) == len(column):
        return np.zeros(model.outputs.width)
    rows = np.tile(np.arange(min(len(column), _N_CONTRAST_ROWS)), 2)
    block, codes = sample.block.take(rows), sample.codes[rows]
    own = np.append(np.zeros(len(rows) // 2, int), np.resize(others, len(rows) // 2))
    codes[:, categories.fields[index]] = own
    # A row's lookups end with its categories and then the flags of its numbers.
    at = index - len(categories.fields) - len(encoding.numbers.flagged)
    block.indices[block.starts[1:] + at] = encoding.category_lookups[index][
        own - MISSING
    ]
    block = block._replace(keys=encoding.keys.encode(codes))
    scores = [
        outputs(model.network(n), member.with_statistics(block), np.arange(len(rows)))
        for n, member in enumerate(model.members)
    ]
    commonest, other = np.split(np.mean(scores, axis=0), 2)
    return (commonest - other).mean(axis=0) * np.std(column == 0)


def _importances(model: Ensemble, sample: Sample, member: int) -> Array:
    """Return each column's mean absolute effect on a network's scores."""
    numbers, origins = model.encoding.numbers, model.encoding.schema.number_origins
    rows, n_outputs = sample.rows_of(member), model.outputs.width
    # Summing the outputs with random signs needs only one backward pass for them all.
    directions: Array = np.random.default_rng(0).choice(
        [-1.0, 1.0], (len(rows), n_outputs)
    )
    if model.outputs.loss_name == "softmax":
        directions[:, 0] = -directions[:, -1]
        directions = directions - directions.mean(axis=1, keepdims=True)
    effects, block, slopes = _linearised(model, sample, member, rows, directions)
    # A term's effect is the change from another row's value to the row's own.
    changes = effects.between((block, (rows + 1) % len(sample.codes)), (block, rows))
    shares, out = sample.terms.shares, np.zeros(model.encoding.schema.n_columns)
    used = np.unique(shares.indices)
    out[used] = np.abs(changes @ shares[:, used]).mean(axis=0)

    # The sample may miss a column that rarely varies, so estimate it from its slope.
    summary = sample.summary
    difference = 2 * summary.deviation**2 / (summary.high - summary.low).clip(1e-300)
    if numbers.is_sparse:
        steepness = np.abs(slopes[:64] @ _sparse_weights(model, member).T).mean(axis=0)
        is_rare = np.ones(len(steepness), bool)
    else:
        steepness = np.abs(effects.dense_slopes[:, : len(difference)]).mean(axis=0)
        values = block.numbers[rows]
        is_rare = (values[1:] != values[:-1]).sum(axis=0) < _MIN_VARYING_ROWS
    guess = np.nan_to_num(steepness * sample.scale * difference)
    np.maximum.at(out, origins[numbers.fields[is_rare]], guess[is_rare])
    return out


def own_importances(model: Ensemble, sample: Sample) -> Array:
    """Return each column's importance, without sharing it with similar columns."""
    each = [_importances(model, sample, n) for n in range(len(model.members))]
    return np.mean([own / (own.sum() + 1e-300) for own in each], axis=0)


def attribute(model: Ensemble, sample: Sample, pool: Pool) -> dict[str, Array]:
    """Return the collective weights and the importances, by their public names."""
    members = range(len(model.members))
    with np.errstate(all="ignore"):
        weights = np.mean(
            pool.map(partial(_collective_weights, model, sample), members), 0
        )
        importances = np.array(pool.map(partial(_importances, model, sample), members))
    numbers, schema = model.encoding.numbers, model.encoding.schema
    for index, field in enumerate(model.encoding.categories.fields):
        if field not in schema.category_suffixes:
            column = schema.category_origins[field]
            weights[column] = _category_contrast(model, sample, index)
    if model.outputs.loss_name == "softmax":
        weights -= weights.mean(axis=1, keepdims=True)
    elif model.outputs.loss_name != "poisson":
        weights *= getattr(model.outputs, "scale", 1.0)
    if not numbers.is_sparse:
        is_value = schema.is_column_value[numbers.fields]
        columns = schema.number_origins[numbers.fields[is_value]]
        values = sample.block.numbers[:_MIN_ROWS, is_value]
        importances[:, columns] = share_among_equivalents(
            importances[:, columns], values
        )
    importances /= importances.sum(axis=1, keepdims=True) + 1e-300
    return {
        "collective_weights_": weights,
        "feature_importances_": importances.mean(axis=0),
        "feature_importances_std_": importances.std(axis=0),
    }
