"""The saved form of a fitted model: plain data, with a format version.

Records and named tuples are saved under their fields' names, so those must not change.
Kernels don't check their indices, so loading checks every size that they rely on.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from .._core.architecture import WIDE, Architecture
from .._core.arrays import Array, aligned
from .._core.equations.activations import ACTIVATIONS
from .._core.equations.encoding import Scaling
from .._core.equations.gibbs import Machine
from .._core.training.state import State
from .._ensemble.model import Ensemble, Member
from .._fitting.model import Model, Provenance
from .._rbm.marginals import Marginal
from .._rbm.model import RBM
from .._rbm.visible import VisibleLayer
from .._table.knots import Quantiles
from .._table.layout import Layout
from .._table.numbers import Numbers
from .._table.records import Saved
from .._table.summaries import Summary
from .._table.table import Table
from .._table.targets import Classes, Values
from .format_1 import from_format_1
from .format_2 import from_format_2

#: Raise this when the saved form changes, and migrate older ones in ``from_saved``.
FORMAT_VERSION = 3

#: Returns views that cover a flat buffer, by name.
type Parts = Callable[[Array], dict[str, Array]]

_MACHINE = "weights", "hidden_bias", "visible_bias", "log_precisions"
_RANGES = "low", "high", "is_two_point"
_TRAINED = "parameters", "first_moment", "second_moment"
_PACKED = "__packed__"
_MIN_PACKED_SIZE = 256


def to_saved(attributes: Saved, model: Model | None) -> Saved:
    """Return the saved form of an estimator's other attributes and its model."""
    saved = attributes | {"_format_version": FORMAT_VERSION}
    if model is None:
        return saved
    own = _save_rbm(model) if isinstance(model, RBM) else _save_ensemble(model)
    own["layout"] = _save_layout(model.layout)
    own["provenance"] = model.provenance._asdict()
    return saved | {"_model": pack(own)}


def from_saved(saved: Saved) -> tuple[Saved, Model | None]:
    """Return an estimator's other attributes, and its model."""
    attributes = dict(saved)
    version = attributes.pop("_format_version", FORMAT_VERSION)
    if version > FORMAT_VERSION:
        raise ValueError(
            f"This model was saved in format version {version}, by a newer release of "
            f"sksparse_dnn. This one reads versions up to {FORMAT_VERSION}: upgrade it."
        )
    if "_model" not in attributes:
        return attributes, None
    try:
        own = unpack(attributes.pop("_model"))
        if version < 2:
            own = from_format_1(own, attributes)
        if version < 3:
            own = from_format_2(own)
        layout = _load_layout(own["layout"])
        provenance = Provenance._make(own["provenance"][n] for n in Provenance._fields)
        load = _load_rbm if own["kind"] == "rbm" else _load_ensemble
        return attributes, load(own, layout, provenance)
    except (LookupError, TypeError) as error:
        raise ValueError(f"The saved model is damaged: {error!r}.") from error


def pack(value: Any) -> Any:
    """Replace arrays with many zeros by a bit per entry and the other values."""
    if isinstance(value, dict):
        return {name: pack(item) for name, item in value.items()}
    if isinstance(value, list) and value and isinstance(value[0], dict | np.ndarray):
        return [pack(item) for item in value]
    is_floats = isinstance(value, np.ndarray) and value.dtype.kind == "f"
    if not is_floats or value.size < _MIN_PACKED_SIZE:
        return value
    if (is_kept := value != 0).mean() > 0.8:
        return value
    return {
        _PACKED: np.packbits(is_kept),
        "values": value[is_kept],
        "shape": [*value.shape],
    }


def unpack(value: Any) -> Any:
    """Undo ``pack``."""
    if isinstance(value, list) and value and isinstance(value[0], dict | np.ndarray):
        return [unpack(item) for item in value]
    if not isinstance(value, dict):
        return value
    if _PACKED not in value:
        return {name: unpack(item) for name, item in value.items()}
    array = np.zeros(value["shape"], value["values"].dtype)
    is_kept = np.unpackbits(value[_PACKED], count=array.size).view(bool)
    array.reshape(-1)[is_kept] = value["values"]
    return array


def _named(names: Sequence[str], values: Sequence[Any]) -> Saved:
    return dict(zip(names, values, strict=True))


def _require(is_sound: Any, part: str) -> None:
    if not is_sound:
        raise ValueError(f"The saved model is damaged: its {part} don't fit the rest.")


def _array(value: Any, dtype: Any, shape: tuple[int, ...], part: str) -> Array:
    """Return a writable copy of an array of some shape, where -1 is any length."""
    array = np.array(value, dtype, order="C")
    pairs = zip(array.shape, shape, strict=False)
    _require(array.ndim == len(shape) and all(n in (-1, m) for m, n in pairs), part)
    return array


def _float_arrays(kind: Any, saved: Saved, length: int, part: str) -> Any:
    """Return a named tuple of vectors of one length."""
    return kind._make(_array(saved[n], float, (length,), part) for n in kind._fields)


def _indices(value: Any, bound: int, part: str) -> Array:
    """Return distinct positions below a bound."""
    array = _array(value, np.int64, (-1,), part)
    _require(((array >= 0) & (array < bound)).all(), part)
    _require(len(np.unique(array)) == len(array), part)
    return array


def _save_layout(layout: Layout) -> Saved:
    numbers = layout.numbers
    ranks = [np.empty((0, 2)), *(own.ranks for own in numbers.quantiles.values())]
    return {
        "table": layout.table.to_saved(),
        "support": layout.support,
        "categories": layout.categories,
        "category_widths": layout.category_widths,
        "numbers": {
            "fields": numbers.fields,
            "n_dense": numbers.n_dense,
            "scaling": numbers.scaling and numbers.scaling._asdict(),
            "knots": {
                "numbers": numbers.knots.numbers,
                "starts": numbers.knots.starts,
                "positions": numbers.knots.positions,
                "ranks": np.concatenate(ranks),
                "limit": numbers.knot_limit,
            },
            "table_width": numbers.table_width,
            "flagged": numbers.flagged,
            "summary": numbers.summary._asdict(),
            "is_unit": numbers.is_unit,
            "likeness": numbers.likeness,
            "looks_like_pixels": numbers.looks_like_pixels,
        },
    }


def _load_layout(saved: Saved) -> Layout:
    table = Table.from_saved(saved["table"])
    numbers = _load_numbers(saved["numbers"], len(table.number_origins))
    categories = _indices(saved["categories"], len(table.levels), "categories")
    widths = _array(saved["category_widths"], np.int64, categories.shape, "tables")
    _require(widths.min(initial=numbers.table_width) >= WIDE, "tables")
    support = _array(saved["support"], bool, (table.n_columns,), "columns")
    return Layout(table, numbers, categories, widths, support)


def _load_numbers(saved: Saved, n_fields: int) -> Numbers:
    fields = _indices(saved["fields"], n_fields, "numbers")
    n_dense = int(saved["n_dense"])
    _require(0 <= n_dense <= len(fields), "numbers")
    quantiles = _load_knots(saved["knots"], n_dense)
    flagged = _indices(saved["flagged"], len(fields), "flags")
    if (scaling := saved["scaling"]) is None:
        _require(not (quantiles or len(flagged)), "scales")
    else:
        scaling = _float_arrays(Scaling, scaling, len(fields), "scales")
    summary = _float_arrays(Summary, saved["summary"], n_fields, "ranges")
    return Numbers(
        fields,
        n_dense,
        scaling,
        quantiles,
        int(saved["table_width"]),
        flagged,
        summary,
        bool(saved["is_unit"]),
        float(saved["likeness"]),
        bool(saved["looks_like_pixels"]),
        float(saved["knots"]["limit"]),
    )


def _load_knots(saved: Saved, n_dense: int) -> dict[int, Quantiles]:
    numbers = _indices(saved["numbers"], n_dense, "knots")
    starts = _array(saved["starts"], np.int64, (len(numbers) + 1,), "knots")
    _require(starts[0] == 0 and (np.diff(starts) >= 2).all(), "knots")
    positions = _array(saved["positions"], float, (starts[-1],), "knots")
    ranks = _array(saved["ranks"], float, (starts[-1], 2), "knots")
    quantiles = {
        number: Quantiles(positions[start:stop], ranks[start:stop])
        for number, (start, stop) in zip(
            numbers.tolist(), pairwise(starts), strict=True
        )
    }
    gaps = (np.diff(own.positions).min() for own in quantiles.values())
    _require(all(gap > 0 for gap in gaps), "knots")
    return quantiles


def _save_state(state: State, parts: Parts) -> Saved:
    step, epoch = state.clock.tolist()
    return _named(_TRAINED, [*map(parts, state[:3])]) | {
        "mask": np.packbits(state.mask) if len(state.mask) else None,
        "mean_activity": state.mean_activity,
        "chains": state.chains,
        "step": step,
        "epoch": epoch,
    }


def _load_state(
    saved: Saved, parts: Parts, size: int, n_hidden: int, n_prunable: int = 0
) -> State:
    """Return a state whose buffers have some ``size``."""
    trained = [aligned((size,), np.float32) for _ in _TRAINED]
    for name, flat in zip(_TRAINED, trained, strict=True):
        for part, view in parts(flat).items():
            view[...] = _array(saved[name][part], np.float32, view.shape, "weights")
    parameters, first_moment, second_moment = trained
    _require(np.isfinite(parameters).all(), "weights")
    mask = np.empty(0, bool)
    if saved["mask"] is not None:
        bits = _array(saved["mask"], np.uint8, (-(-n_prunable // 8),), "zeros")
        mask = np.unpackbits(bits, count=n_prunable).astype(bool)
    return State(
        parameters,
        first_moment,
        second_moment,
        mask,
        _array(saved["mean_activity"], np.float32, (n_hidden,), "activities"),
        _array(saved["chains"], np.float32, (-1, n_hidden), "chains"),
        np.array([saved["step"], saved["epoch"]], np.int64),
    )


def _machine_parts(n_hidden: int, n_precisions: int, flat: Array) -> dict[str, Array]:
    return _named(_MACHINE, Machine.of(flat, n_hidden, True, n_scaled=n_precisions)[:4])


def _save_rbm(model: RBM) -> Saved:
    parts = partial(_machine_parts, model.n_hidden, len(model.units.low))
    return _save_state(model.state, parts) | {
        "kind": "rbm",
        "ranges": _named(_RANGES, model.units[:3]),
        "loss_curve": model.loss_curve,
        "marginals": [m._asdict() | {"field": f} for f, m in model.marginals.items()],
        "flagged_categories": np.array(model.flagged_categories, np.int64),
    }


def _load_rbm(saved: Saved, layout: Layout, provenance: Provenance) -> RBM:
    n_hidden = len(saved["mean_activity"])
    flagged = _indices(saved["flagged_categories"], len(layout.categories), "flags")
    visible = VisibleLayer(layout, flagged.tolist())
    n_precisions = len(visible.scaled_fields)
    _require(n_hidden and not layout.numbers.quantiles, "weights")
    _require((layout.category_widths == WIDE).all(), "tables")
    ranges = (
        _array(saved["ranges"][name], dtype, (n_precisions,), "ranges")
        for name, dtype in zip(_RANGES, (float, float, bool), strict=True)
    )
    size = (n_hidden + 1) * visible.width + n_hidden + n_precisions
    parts = partial(_machine_parts, n_hidden, n_precisions)
    state = _load_state(saved, parts, size, n_hidden)
    marginals = {own["field"]: _load_marginal(own) for own in saved["marginals"]}
    _require(np.isin([*marginals], visible.scaled_fields).all(), "distributions")
    return RBM(
        layout,
        provenance,
        state,
        visible.units(*ranges),
        saved["loss_curve"],
        marginals,
        visible.flagged_categories,
    )


def _load_marginal(saved: Saved) -> Marginal:
    points = _array(saved["points"], float, (-1,), "distributions")
    weights = _array(saved["weights"], float, (2 * len(points) + 1,), "distributions")
    return Marginal(points, weights)


def _network_parts(architecture: Architecture, flat: Array) -> dict[str, Array]:
    from_x, *upper = architecture.matrices(flat)
    sections = architecture.sections
    return {f"from_layer_{n}": matrix for n, matrix in enumerate(upper, 1)} | {
        "from_x": from_x,
        "biases": flat[sections.weights : sections.biases],
        "scales": architecture.scales(flat),
        "narrow_tables": flat[sections.priors :],
    }


def _save_member(member: Member) -> Saved:
    architecture = member.architecture
    return _save_state(member.state, partial(_network_parts, architecture)) | {
        "hidden": [*architecture.widths[:-1]],
        "activation": [*ACTIVATIONS][architecture.activation],
        "concatenates": architecture.concatenates,
        "is_scaled": architecture.is_scaled,
        "settings": member.settings,
        "terms": member.terms,
    }


def _load_member(saved: Saved, layout: Layout, n_outputs: int) -> Member:
    hidden = [*map(int, saved["hidden"])]
    _require(hidden and min(*hidden, n_outputs) > 0, "layers")
    architecture = Architecture.of(
        layout.inputs,
        [*hidden, n_outputs],
        ACTIVATIONS[saved["activation"]],
        concatenate=saved["concatenates"],
        scaled=saved["is_scaled"],
    )
    sections = architecture.sections
    parts = partial(_network_parts, architecture)
    state = _load_state(
        saved, parts, sections.total, sum(hidden), sections.hidden_weights
    )
    return Member(architecture, state, saved["settings"], saved["terms"])


def _load_outputs(saved: Saved) -> Classes | Values:
    if "classes" in saved:
        _require(saved["loss"] in ("softmax", "binary", "logistic_squared"), "outputs")
        counts = _array(saved["counts"], float, (2, len(saved["classes"])), "classes")
        return Classes(
            saved["loss"], np.array(saved["classes"]), saved["label_dtype"], counts
        )
    _require(saved["loss"] in ("half_squared", "poisson", "pinball"), "outputs")
    scale = _array(saved["scale"], float, (-1,), "outputs")
    offset = _array(saved["offset"], float, scale.shape, "outputs")
    n_levels = len(scale) * (saved["loss"] == "pinball")
    return Values(
        saved["loss"],
        offset,
        scale,
        bool(saved["is_flat"]),
        _array(saved["levels"], float, (n_levels,), "quantiles"),
        bool(saved["has_levels"]),
    )


def _save_ensemble(model: Any) -> Saved:
    outputs = dict(vars(model.outputs))
    outputs["loss"] = outputs.pop("loss_name")
    return {
        "kind": "ensemble",
        "outputs": outputs,
        "members": [*map(_save_member, model.members)],
        "report": model.report,
        "n_unmeasured_rows": model.n_unmeasured_rows,
    }


def _load_ensemble(saved: Saved, layout: Layout, provenance: Provenance) -> Ensemble:
    outputs = _load_outputs(saved["outputs"])
    members = [_load_member(own, layout, outputs.width) for own in saved["members"]]
    _require(members, "networks")
    history = saved["report"], saved["n_unmeasured_rows"]
    return Ensemble(layout, provenance, outputs, members, *history)
