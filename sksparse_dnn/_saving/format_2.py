"""Rewriting a model of format 2 in the terms of format 3. It predicts the same.

Each old input is a linear function of new ones: a bin of its number's lookups, and a
target statistic of its category's. So the new weights from x are one sparse matrix
times the old ones.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._core.architecture import WIDE
from .._core.arrays import Array
from .._table.layout import FIRST_LEVEL_ROW, MISSING_ROW, OTHER_ROW
from .._table.levels import MISSING, OTHER
from .._table.records import Saved

#: Format 2 stores the logarithms of the input scales over this.
SCALE_SPEED = 8.0
#: A key's entry is known by its number and its two codes, each in this many bits.
_CODE_BITS = 26
#: A Gaussian unit is taken to stay within this many deviations.
_GAUSSIAN_TAIL = 7.0
_TRAINED = "parameters", "first_moment", "second_moment"
_PROGRESS = "mean_activity", "chains", "step", "epoch"


def from_format_2(model: Saved) -> Saved:
    """Return the model in format 3."""
    provenance = dict(model["provenance"])
    settings = provenance["settings"] | {"solver": provenance.pop("solver")}
    provenance["settings"] = settings
    if model["kind"] == "rbm":
        old = _Encoding(model["encoding"], [])
        return _rbm(model, old) | {"provenance": provenance}
    members = model["members"]
    sums = [own["statistics"]["sums"] for own in members if own["statistics"]]
    old = _Encoding(model["encoding"], sums)
    return {
        "kind": "ensemble",
        "layout": old.layout(),
        "provenance": provenance,
        "outputs": model["outputs"],
        "members": [_member(own, model, old, settings) for own in members],
        "report": model["report"],
        "n_unmeasured_rows": model["n_unmeasured_rows"],
    }


class _Category(NamedTuple):
    """A category field that the model reads."""

    field: int
    #: The old inputs of its levels, and that of its flag if it has one.
    lookups: Array
    flag: Array
    #: An unseen category got its lookups' sum, weighted by these shares.
    unseen_shares: Array
    #: Whether it is a part of its column, so that a gap had no lookup.
    is_derived: bool


class _Key(NamedTuple):
    """A category field, or a pair of them, that has target statistics."""

    fields: list[int]
    #: The old inputs, and the rows of the statistics with their two codes each.
    inputs: Array
    entries: Array
    codes: Array


class _Knots(NamedTuple):
    """The knots that replace a number's bins."""

    positions: Array
    ranks: Array
    #: Of shape (knots, bins): each bin's input at each knot.
    bins: Array


class _Terms(NamedTuple):
    """Some new inputs, whose weights are ``factors`` times those of old ``inputs``."""

    factors: Any
    inputs: Array
    is_table: bool

    @classmethod
    def each(cls, inputs: Array, factor: float = 1.0) -> _Terms:
        """Return one new input for each old one."""
        identity = sparse.eye_array(len(inputs), format="coo")
        return cls(factor * identity, inputs, False)

    @classmethod
    def of(cls, factors: Any, inputs: Array) -> _Terms:
        """Return the inputs of one table."""
        return cls(sparse.coo_array(factors), inputs, True)

    def priors(self, scales: Array) -> Array:
        """Return their priors, given the old scales. A table's inputs share one."""
        if not self.is_table:
            return scales[self.inputs]
        prior = scales[self.inputs].max() if len(self.inputs) else 1.0
        return np.full(self.factors.shape[0], prior)


class _Encoding:
    """The inputs of format 2, with fields and codes numbered as in format 3.

    Those were the dense numbers, the statistics, the bins, the sparse numbers, the
    levels and the flags. Of the fields, those that are a whole column came first.
    """

    def __init__(self, saved: Saved, sums: list[Array]) -> None:
        self._saved = saved
        self._numbers = saved["numbers"]
        self._number_origins, self._category_origins, self._is_derived = _origins(
            saved["schema"]
        )
        self._new_number = _ranks(self._number_origins)
        self._new_category = _ranks(self._category_origins)
        self._n_per_key = sums[0].shape[2] if sums else 0
        #: The weight of the rows in each entry of the statistics.
        self._counts = np.max([own[..., 0].sum(axis=0) for own in sums] or 0, axis=0)
        self._order_numbers()
        self._number_inputs()
        self._keep_levels()

    def _order_numbers(self) -> None:
        """Find the new order of the numbers, in which the dense ones come first."""
        own = self._numbers
        is_sparse = np.full(len(own["fields"]), own["is_sparse"])
        if own["scaling"] is not None:
            is_sparse &= own["scaling"]["offset"] == 0
        self.order = np.lexsort((self._new_number[own["fields"]], is_sparse))
        self.n_dense = int(np.count_nonzero(~is_sparse))

    def _number_inputs(self) -> None:
        """Find the old inputs of each kind, and the number of each one's scale."""
        numbers = self._numbers
        categories = self._saved["categories"]
        sizes: list[int] = []

        def take(n_inputs: int, *, share_a_scale: bool = False) -> Array:
            start = sum(sizes)
            sizes.extend([n_inputs] if share_a_scale and n_inputs else [1] * n_inputs)
            return np.arange(start, start + n_inputs)

        n_numbers = len(numbers["fields"])
        n_keys = len(self._saved["keys"]["fields"])
        self.own = take(0 if numbers["is_sparse"] else n_numbers)
        self._statistics = take(n_keys * self._n_per_key)
        n_bins = np.diff(numbers["bins"]["starts"])
        self.bins = [take(n, share_a_scale=True) for n in n_bins]
        if numbers["is_sparse"]:
            self.own = take(n_numbers, share_a_scale=True)
        lookups = [take(len(own), share_a_scale=True) for own in categories["codes"]]
        flagged = np.append(
            self._number_origins[numbers["fields"][numbers["flagged"]]],
            self._category_origins[categories["fields"][categories["flagged"]]],
        )
        flags = take(len(flagged))[_ranks(flagged)]
        self.number_flags, others = np.split(flags, [len(numbers["flagged"])])
        self.scale_groups = np.repeat(np.arange(len(sizes)), sizes)
        self.categories = sorted(
            _Category(
                int(self._new_category[field]),
                lookups[index],
                others[categories["flagged"] == index],
                categories["unseen_shares"][index],
                bool(self._is_derived[field]),
            )
            for index, field in enumerate(categories["fields"])
        )

    def _keep_levels(self) -> None:
        """Keep the levels that had lookups, and renumber the codes of the keys."""
        readers = self._saved["schema"]["readers"]
        every = [levels for reader in readers for levels in reader["levels"]]
        own = self._saved["categories"]
        keys = self._saved["keys"]
        kept = [np.flatnonzero(levels["counts"] > 1) for levels in every]
        for field, codes in zip(own["fields"], own["codes"], strict=True):
            kept[self._new_category[field]] = codes
        summary = self._numbers["summary"]
        n_rows = (summary["n_present"] + summary["n_missing"]).max(initial=0)
        self._n_rows = int(max([n_rows, *(levels["n_rows"] for levels in every)]))
        flagged = {each.field for each in self.categories if len(each.flag)}
        self._levels = [
            _levels(levels, kept[field], self._n_rows, field in flagged)
            for field, levels in enumerate(every)
        ]
        self.keys = []
        for number, pair in enumerate(self._new_category[keys["fields"]].tolist()):
            at = np.flatnonzero(keys["known"] >> 2 * _CODE_BITS == number)
            codes = keys["known"][at, None] >> [_CODE_BITS, 0] & 2**_CODE_BITS - 1
            for side, field in zip(codes.T, pair, strict=True):
                new = np.full(len(every[field]["values"]) - MISSING, OTHER)
                new[MISSING_ROW] = MISSING
                new[kept[field] - MISSING] = range(len(kept[field]))
                side[:] = new[side]
            inputs = self._statistics.reshape(-1, self._n_per_key)[number]
            self.keys.append(_Key(pair, inputs, at + 1, codes))
        self.pairs = [key for key in self.keys if key.fields[0] != key.fields[1]]

    def layout(self) -> Saved:
        """Return the layout of format 3."""
        n_fields = len(self._levels)
        n_pairs = len(self.pairs)
        fields = [each.field for each in self.categories]
        # A pair's table is narrow, as a wide one could take gigabytes.
        widths = [WIDE] * len(fields) + [self._n_per_key] * n_pairs
        return {
            "table": self._table(),
            "support": self._saved["support"],
            "categories": [*fields, *range(n_fields, n_fields + n_pairs)],
            "category_widths": widths,
            "numbers": self._new_numbers(),
        }

    def _table(self) -> Saved:
        schema = self._saved["schema"]
        levels = iter(self._levels)
        columns = [
            _column(reader, [next(levels) for _ in reader["levels"]])
            for reader in schema["readers"]
        ]
        owners = [(own, n) for own in columns for n in range(len(own["levels"]))]
        for key in self.pairs:
            halves, fields = zip(*(owners[field] for field in key.fields), strict=True)
            counts = np.ceil(self._counts[key.entries]).astype(np.int64)
            pairs = {
                "values": [*map(tuple, key.codes.tolist())],
                "counts": counts,
                "n_other": max(self._n_rows - int(counts.sum()), 0),
                "n_missing": 0,
                "is_single": False,
                "digests": [],
            }
            crossed = {"kind": "crossed", "halves": halves, "fields": [*fields]}
            crossed["positions"] = [half["positions"][0] for half in halves]
            columns.append(crossed | {"levels": [pairs]})
        return schema | {"columns": columns}

    def _new_numbers(self) -> Saved:
        own = self._numbers
        order = self.order
        new_number = np.argsort(order)
        if (scaling := own["scaling"]) is not None:
            scaling = {
                name: np.broadcast_to(values, order.shape)[order]
                for name, values in scaling.items()
            }
        old_fields = np.argsort(self._new_number)
        knots = self.knots()
        ranks = np.concatenate([[], *(each.ranks for each in knots)])
        return {
            "fields": self._new_number[own["fields"][order]],
            "n_dense": self.n_dense,
            "scaling": scaling,
            "knots": {
                "numbers": new_number[own["bins"]["fields"]],
                "starts": np.cumsum([0, *(len(each.positions) for each in knots)]),
                "positions": np.concatenate([[], *(each.positions for each in knots)]),
                "ranks": np.c_[ranks, ranks],
                "limit": own["bins"]["limit"],
            },
            "table_width": WIDE,
            "flagged": new_number[own["flagged"]],
            "summary": {name: of[old_fields] for name, of in own["summary"].items()},
            "is_unit": own["is_unit"],
            "likeness": float(own["is_image"]),
            "looks_like_pixels": own["is_image"],
        }

    def knots(self) -> list[_Knots]:
        """Return the knots of each binned number."""
        bins = self._numbers["bins"]
        found = []
        for n, (first, last) in enumerate(pairwise(bins["starts"])):
            edges = bins["edges"][first + n : last + n + 1]
            lows = edges[:-1]
            tops = bins["tops"][first + n : last + n]
            # With knots at the ends of the clip, no value is extrapolated.
            ends = [] if bins["extends"] else [-bins["limit"], bins["limit"]]
            positions = np.unique(np.concatenate([edges, tops, ends]))
            rises = ((np.r_[0, positions][:, None] - lows) / (tops - lows)).clip(0, 1)
            # The bins held about as many rows each.
            levels = (np.arange(len(edges)) + 0.1) / (len(edges) - 0.8)
            ranks = np.interp(positions, edges, levels)
            found.append(_Knots(positions, ranks, rises[1:] - rises[0]))
        return found

    def terms(self, statistics: Array, axes: list[Array]) -> list[_Terms]:
        """Return the old inputs of each new one, in the new order."""
        own = self.own[self.order]
        binned = self.own[self._numbers["bins"]["fields"]]
        paired = zip(axes, self.pairs, strict=True)
        tabled = zip(self.knots(), self.bins, strict=True)
        return [
            _Terms.each(own[: self.n_dense]),
            # A normal score starts with no weight, but otherwise like its number.
            _Terms.each(binned, 0.0),
            _Terms.each(self.number_flags),
            *(_Terms.of(each.T, key.inputs) for each, key in paired),
            *(_Terms.of(knots.bins, inputs) for knots, inputs in tabled),
            *(self._category_terms(each, statistics) for each in self.categories),
            _Terms.each(own[self.n_dense :]),
        ]

    def _category_terms(self, category: _Category, statistics: Array) -> _Terms:
        n_levels = len(category.lookups)
        first_rows = np.zeros((FIRST_LEVEL_ROW, n_levels))
        first_rows[OTHER_ROW] = category.unseen_shares
        if not (len(category.flag) or category.is_derived):
            first_rows[MISSING_ROW] = category.unseen_shares
        factors = [
            sparse.vstack([sparse.coo_array(first_rows), sparse.eye_array(n_levels)]),
            sparse.eye_array(FIRST_LEVEL_ROW + n_levels, len(category.flag)),
        ]
        inputs = [category.lookups, category.flag]
        for key in self.keys:
            if key.fields == [category.field] * 2:
                values = np.zeros((FIRST_LEVEL_ROW + n_levels, len(key.inputs)))
                values[key.codes[:, 0] - MISSING] = statistics[key.entries]
                factors.append(sparse.coo_array(values))
                inputs.append(key.inputs)
        return _Terms.of(sparse.hstack(factors), np.concatenate(inputs))


def _ranks(values: Array) -> Array:
    """Return where a stable sort would put each value."""
    return np.argsort(np.argsort(values, kind="stable"))


def _origins(schema: Saved) -> tuple[Array, Array, Array]:
    """Return the columns of the number fields, and those of the category fields.

    The last array says which category fields are only a part of their column.
    """
    is_number = np.ones(schema["header"]["n_columns"], bool)
    numbers = []
    whole = []
    derived = []
    for reader in schema["readers"]:
        column = reader["column"]
        n_fields = len(reader["levels"])
        is_number[column] = reader["reader"] == "number as text" and not n_fields
        if reader["reader"] == "category":
            whole.append(column)
        elif not is_number[column]:
            n_numbers = len(reader["fields"]) - n_fields if "fields" in reader else 1
            numbers += [column] * n_numbers
            derived += [column] * n_fields
    return (
        np.array([*np.flatnonzero(is_number), *numbers], np.int64),
        np.array(whole + derived, np.int64),
        np.arange(len(whole + derived)) >= len(whole),
    )


def _levels(saved: Saved, kept: Array, n_rows: int, has_gaps: bool) -> Saved:
    counts = saved["counts"][kept]
    return saved | {
        "values": [saved["values"][code] for code in kept],
        "counts": counts,
        "n_other": saved["n_rows"] - int(counts.sum()),
        "n_missing": max(n_rows - saved["n_rows"], has_gaps),
    }


def _column(reader: Saved, levels: list[Saved]) -> Saved:
    # A word was a gap in any column of dates, and a comma separated thousands.
    defaults = {
        "is_text": True,
        "decimal": ".",
        "is_grouped": True,
        "has_markers": bool(levels),
        "has_units": False,
        "unit": "",
    }
    own = {"kind": reader["reader"], "positions": [reader["column"]], "levels": levels}
    return defaults | reader | own


def _statistics(saved: Saved | None) -> Array:
    """Return each entry's inputs: its count's logarithm, and its shrunken means."""
    if saved is None:
        return np.empty((0, 0))
    sums = saved["sums"].sum(axis=0)
    counts = sums[:, :1].clip(0)
    return np.hstack([0.3 * np.log1p(0.8 * counts), 2 * sums[:, 1:] / (counts + 2)])


def _matrices(layers: list[Array], n_readers: int) -> list[Array]:
    """Return the weights from x, and each upper layer's from the layer below."""
    below = [0, *(layer.shape[1] for layer in layers[:-1])]
    parts = [np.split(layer, [n]) for layer, n in zip(layers, below, strict=True)]
    from_x = np.hstack([own for _, own in parts[:n_readers]])
    return [from_x, *(own for own, _ in parts[1:])]


class _Rewriting:
    """Takes a member's arrays from the old inputs to the new ones."""

    def __init__(self, terms: list[_Terms], scales: Array) -> None:
        starts = np.cumsum([0, *(own.factors.shape[0] for own in terms)])
        pairs = [*zip(terms, starts, strict=False)]
        rows = np.concatenate([start + own.factors.row for own, start in pairs])
        columns = np.concatenate([own.inputs[own.factors.col] for own in terms])
        factors = np.concatenate([own.factors.data for own in terms])
        #: The old scales live on as priors.
        self.priors = np.concatenate([own.priors(scales) for own in terms])
        ratios = scales[columns] / self.priors[rows]
        shape = starts[-1], len(scales)

        def matrix(values: Array) -> Any:
            return sparse.csr_array((values, (rows, columns)), shape)

        self.weights = matrix(factors * ratios)
        #: The same for second moments. An input's gradient is taken to have the
        #: mean size of its old inputs'.
        self.squares = matrix(ratios.clip(1e-3) ** -2 / np.bincount(rows)[rows])


def _member(saved: Saved, model: Saved, old: _Encoding, settings: Saved) -> Saved:
    hidden = model["hidden"]
    n_readers = len(hidden) if model["concatenates"] else 1
    weights = _matrices(saved["parameters"]["weights"], n_readers)
    squares = _matrices(saved["second_moment"]["weights"], n_readers)
    scales = np.ones(len(weights[0]))
    if model["is_scaled"]:
        shared = np.exp(SCALE_SPEED * saved["parameters"]["log_scales"].astype(float))
        scales = (shared / np.sqrt(np.mean(shared**2)))[old.scale_groups].clip(1e-30)
    # A pair's table holds what its statistics added to the units, along its own axes.
    statistics = _statistics(saved["statistics"])
    added = [scales[key.inputs, None] * weights[0][key.inputs] for key in old.pairs]
    axes = [np.linalg.svd(own)[0] for own in added]
    tables = [
        np.pad(statistics[key.entries] @ own, [(FIRST_LEVEL_ROW, 0), (0, 0)]).ravel()
        for key, own in zip(old.pairs, axes, strict=True)
    ]
    narrow = np.concatenate([[], *tables])
    new = _Rewriting(old.terms(statistics, axes), scales)
    priors = new.priors if model["is_scaled"] else np.empty(0)
    ones = np.ones((2, len(priors)))

    def parts(matrices: list[Array], name: str, from_x: Any) -> Saved:
        upper = {f"from_layer_{n}": own for n, own in enumerate(matrices[1:], 1)}
        biases = np.concatenate(saved[name]["biases"])
        return upper | {"from_x": from_x @ matrices[0], "biases": biases}

    parameters = parts(weights, "parameters", new.weights)
    parameters |= {"scales": [ones[0], priors], "narrow_tables": narrow}
    # Where the second moment is lost, it starts at a size that keeps the steps small.
    second_moment = parts(squares, "second_moment", new.squares)
    second_moment |= {"scales": ones, "narrow_tables": np.ones_like(narrow)}
    mask = None
    if saved["mask"] is not None:
        layers = [
            np.unpackbits(bits, count=layer.size).reshape(layer.shape)
            for bits, layer in zip(
                saved["mask"], saved["parameters"]["weights"], strict=True
            )
        ]
        from_x, *upper = _matrices(layers, n_readers)[:-1]
        is_kept = abs(new.weights) @ from_x > 0
        mask = np.packbits(np.concatenate([is_kept, *upper], axis=None))
    return {name: saved[name] for name in _PROGRESS} | {
        "parameters": parameters,
        # Momentum lasts for some ten steps, so it starts afresh.
        "first_moment": {name: 0 * own for name, own in second_moment.items()},
        "second_moment": second_moment,
        "mask": mask,
        "hidden": hidden,
        "activation": model["activation"],
        "concatenates": model["concatenates"],
        "is_scaled": model["is_scaled"],
        "settings": {k: v for k, v in settings.items() if k != "n_networks"},
        "terms": model["objective"],
    }


def _rbm(saved: Saved, old: _Encoding) -> Saved:
    """Return an RBM, with its visible units in the new order."""
    layout = old.layout()
    numbers = layout["numbers"]
    order = old.order[numbers["fields"].argsort()]
    lookups = [each.lookups for each in old.categories]
    flags = [each.flag for each in old.categories]
    units = np.concatenate([order, *lookups, old.number_flags, *flags])
    scaled = order[: len(saved["ranges"]["low"])]
    rbm: Saved = saved | {
        "layout": layout,
        "mask": None,
        "ranges": {name: own[scaled] for name, own in saved["ranges"].items()},
        "marginals": [],
        "flagged_categories": np.flatnonzero([*map(len, flags)]),
    }
    for name in _TRAINED:
        rbm[name] = saved[name] | {
            "weights": saved[name]["weights"][:, units],
            "visible_bias": saved[name]["visible_bias"][units],
            "log_precisions": saved[name]["log_precisions"][scaled],
        }
    if saved["has_uniform_units"] and len(scaled):
        rbm["ranges"] = _bounded(rbm["parameters"], numbers)
    return rbm


def _bounded(machine: Saved, numbers: Saved) -> Saved:
    """Return ranges for the Gaussian units of format 1, which had no bounds.

    Any number that the summary knows nothing of gets that range there too.
    """
    fields = numbers["fields"]
    reach = abs(machine["visible_bias"]) + abs(machine["weights"]).sum(axis=0)
    reach = reach[: len(fields)] + _GAUSSIAN_TAIL
    if (scaling := numbers["scaling"]) is not None:
        scale = scaling["scale"]
        limit = scaling["limit"]
        # Bounds this far beyond the clip move no mean that can be decoded.
        reach = scaling["gain"] * limit + _GAUSSIAN_TAIL
        reach = np.where(scale > 0, reach, 0)[fields.argsort()]
        distances = _GAUSSIAN_TAIL * limit / np.where(scale > 0, scale, np.inf)
        summary = numbers["summary"]
        is_unknown = summary["n_present"][fields] == 0
        for end, sign in (("low", -1), ("high", 1)):
            values = scaling["offset"] + sign * distances
            summary[end][fields[is_unknown]] = values[is_unknown]
    return {"low": -reach, "high": reach, "is_two_point": reach == 0}
