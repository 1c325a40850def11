"""The saved form of a fitted model: plain data, with a format version.

Every name in a file is written out here, so renaming a field elsewhere changes none.
Kernels don't check their indices, so loading checks every size that they rely on.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.architecture import Architecture, Layer
from .._core.arrays import Array, aligned_copy
from .._core.equations.activations import ACTIVATIONS
from .._core.equations.encoding import Bins, Scaling
from .._core.training.state import State
from .._data.columns import Schema
from .._data.encoders.categories import CategoryEncoder
from .._data.encoders.numbers import NumberEncoder
from .._data.encoders.statistics import N_FOLDS, KeyEncoder, TargetStatistics
from .._data.encoders.summaries import Summary
from .._data.encoding import Encoding
from .._data.outputs import Classes, Values
from .base import Model, Provenance
from .ensemble import Ensemble, Member
from .migration import from_format_1
from .packing import pack, unpack
from .rbm import RBM
from .visible import n_scaled, units_of

#: Raise this when the saved form changes, and migrate older ones in ``from_saved``.
FORMAT_VERSION = 2

type Saved = dict[str, Any]

_SCALING = "offset", "scale", "low", "high", "missing_code", "limit", "gain"
_BINS = "fields", "starts", "edges", "tops", "limit", "extends"
_SUMMARY = "low", "high", "n_missing", "n_nonzero", "n_present", "mean", "deviation"
_PROVENANCE = (
    "seed",
    "solver",
    "is_settled",
    "weight_totals",
    "fixed_params",
    "settings",
)
_CLASSES = "classes", "label_dtype", "counts"
_VALUES = "offset", "scale", "is_flat", "levels", "has_levels"
_MACHINE = "weights", "hidden_bias", "visible_bias", "log_precisions"
_RANGES = "low", "high", "is_two_point"
_TRAINED = "parameters", "first_moment", "second_moment"


def to_saved(attributes: Saved, model: Model | None) -> Saved:
    """Return the saved form of an estimator's other attributes and its model."""
    saved = attributes | {"_format_version": FORMAT_VERSION}
    if model is None:
        return saved
    own = _save_rbm(model) if isinstance(model, RBM) else _save_ensemble(model)
    own["encoding"] = _save_encoding(model.encoding)
    own["provenance"] = _named(_PROVENANCE, model.provenance)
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
    own = unpack(attributes.pop("_model"))
    if version == 1:
        own = from_format_1(own, attributes)
    encoding = _load_encoding(own["encoding"])
    provenance = Provenance(*(own["provenance"][name] for name in _PROVENANCE))
    load = _load_rbm if own["kind"] == "rbm" else _load_ensemble
    return attributes, load(own, encoding, provenance)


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


def _indices(
    value: Any, bound: int, part: str, shape: tuple[int, ...] = (-1,)
) -> Array:
    array = _array(value, np.int64, shape, part)
    _require(((array >= 0) & (array < bound)).all(), part)
    return array


def _save_encoding(encoding: Encoding) -> Saved:
    numbers, categories = encoding.numbers, encoding.categories
    return {
        "schema": encoding.schema.to_saved(),
        "support": encoding.support,
        "numbers": {
            "fields": numbers.fields,
            "scaling": numbers.scaling and _named(_SCALING, numbers.scaling),
            "bins": _named(_BINS, numbers.bins),
            "flagged": numbers.flagged,
            "summary": _named(_SUMMARY, numbers.summary),
            "is_sparse": numbers.is_sparse,
            "is_unit": numbers.is_unit,
            "is_image": numbers.is_image,
        },
        "categories": {
            "fields": categories.fields,
            "codes": categories.codes,
            "unseen_shares": categories.unseen_shares,
            "flagged": categories.flagged,
        },
        "keys": {"fields": encoding.keys.fields, "known": encoding.keys.known},
    }


def _load_numbers(saved: Saved, n_fields: int) -> NumberEncoder:
    fields = _indices(saved["fields"], n_fields, "numbers")
    _require(len(np.unique(fields)) == len(fields), "numbers")
    scaling, own = saved["scaling"], saved["bins"]
    if scaling is not None:
        scaling = Scaling._make(
            [_array(scaling[n], float, fields.shape, "scales") for n in _SCALING[:5]]
            + [float(scaling[n]) for n in _SCALING[5:]]
        )
    binned = _indices(own["fields"], len(fields), "bins")
    starts = _array(own["starts"], np.int64, (len(binned) + 1,), "bins")
    _require(starts[0] == 0 and (np.diff(starts) > 0).all(), "bins")
    _require(not len(binned) or (scaling and not saved["is_sparse"]), "bins")
    edges, tops = (
        _array(own[n], float, (starts[-1] + len(binned),), "bins") for n in _BINS[2:4]
    )
    return NumberEncoder(
        fields,
        scaling,
        Bins(binned, starts, edges, tops, float(own["limit"]), bool(own["extends"])),
        _indices(saved["flagged"], len(fields), "flags"),
        Summary(
            *(
                _array(saved["summary"][n], float, (n_fields,), "ranges")
                for n in _SUMMARY
            )
        ),
        bool(saved["is_sparse"]),
        bool(saved["is_unit"]),
        bool(saved["is_image"]),
    )


def _load_encoding(saved: Saved) -> Encoding:
    schema, own = Schema.from_saved(saved["schema"]), saved["categories"]
    fields = _indices(own["fields"], len(schema.counts), "categories")
    codes = [
        _indices(values, len(schema.counts[field]), "categories")
        for values, field in zip(own["codes"], fields, strict=True)
    ]
    shares = [
        _array(values, float, known.shape, "categories")
        for values, known in zip(own["unseen_shares"], codes, strict=True)
    ]
    keys = _indices(saved["keys"]["fields"], len(schema.counts), "keys", (-1, 2))
    return Encoding(
        schema,
        _load_numbers(saved["numbers"], len(schema.number_origins)),
        CategoryEncoder(
            fields, codes, shares, _indices(own["flagged"], len(fields), "flags")
        ),
        KeyEncoder(keys, _array(saved["keys"]["known"], np.int64, (-1,), "keys")),
        _array(saved["support"], bool, (schema.n_columns,), "columns"),
    )


def _save_progress(state: State) -> Saved:
    step, epoch = state.clock.tolist()
    return {
        "mean_activity": state.mean_activity,
        "chains": state.chains,
        "step": step,
        "epoch": epoch,
    }


def _load_state(
    saved: Saved, trained: Sequence[Array], mask: Array, n_hidden: int
) -> State:
    parameters, first_moment, second_moment = trained
    _require(np.isfinite(parameters).all(), "weights")
    return State(
        parameters,
        first_moment,
        second_moment,
        mask,
        _array(saved["mean_activity"], np.float32, (n_hidden,), "activities"),
        _array(saved["chains"], np.float32, (-1, n_hidden), "chains"),
        np.array([saved["step"], saved["epoch"]], np.int64),
    )


def _save_rbm(model: Any) -> Saved:
    saved = {
        "kind": "rbm",
        "has_uniform_units": model.has_uniform_units,
        "ranges": _named(_RANGES, model.units[:3]),
        "loss_curve": model.loss_curve,
    }
    for name, flat in zip(_TRAINED, model.state, strict=False):
        machine = model.machine(np.float32).on(flat)
        saved[name] = _named(_MACHINE, machine[:4])
    return saved | _save_progress(model.state)


def _load_rbm(saved: Saved, encoding: Encoding, provenance: Provenance) -> RBM:
    n_hidden, n_visible = len(saved["mean_activity"]), encoding.inputs.width
    _require(n_hidden and not len(encoding.inputs.bin_centres), "weights")
    shapes = {
        "weights": (n_hidden, n_visible),
        "hidden_bias": (n_hidden,),
        "visible_bias": (n_visible,),
        "log_precisions": (n_scaled(encoding),),
    }
    ranges = (
        _array(saved["ranges"][name], dtype, shapes["log_precisions"], "ranges")
        for name, dtype in zip(_RANGES, (float, float, bool), strict=True)
    )
    trained = [
        aligned_copy(
            np.concatenate(
                [
                    _array(saved[name][n], "f4", s, "weights").ravel()
                    for n, s in shapes.items()
                ]
            )
        )
        for name in _TRAINED
    ]
    state = _load_state(saved, trained, np.empty(0, bool), n_hidden)
    units = units_of(encoding, *ranges)
    return RBM(
        encoding,
        provenance,
        state,
        units,
        saved["loss_curve"],
        bool(saved["has_uniform_units"]),
    )


def _save_member(member: Member, architecture: Architecture) -> Saved:
    state, statistics = member
    saved = _save_progress(state)
    for name, flat in zip(_TRAINED, state, strict=False):
        weights, biases = zip(*architecture.unpack(flat), strict=True)
        scales = architecture.log_scales(flat).copy()
        saved[name] = {"weights": [*weights], "biases": [*biases], "log_scales": scales}
    saved["mask"] = None
    if len(state.mask):
        flags = np.pad(state.mask, (0, architecture.sections.total - len(state.mask)))
        saved["mask"] = [np.packbits(w) for w, _ in architecture.unpack(flags)]
    saved["statistics"] = statistics and {
        "sums": statistics.sums,
        "standard": statistics.standard,
    }
    return saved


def _unpacked(bits: Any, count: int) -> Array:
    return np.unpackbits(
        _array(bits, np.uint8, (-(-count // 8),), "zeros"), count=count
    )


def _load_member(
    saved: Saved, architecture: Architecture, encoding: Encoding
) -> Member:
    n_scales = architecture.sections.total - architecture.sections.biases
    trained = [
        architecture.pack(
            [*map(Layer, saved[name]["weights"], saved[name]["biases"], strict=False)],
            _array(saved[name]["log_scales"], np.float32, (n_scales,), "scales"),
        )
        for name in _TRAINED
    ]
    mask = np.empty(0, bool)
    if saved["mask"] is not None:
        shapes = zip(
            saved["mask"], architecture.fan_ins, architecture.widths, strict=True
        )
        layers = [
            Layer(_unpacked(bits, m * n).reshape(m, n), np.zeros(n))
            for bits, m, n in shapes
        ]
        mask = architecture.pack(layers, dtype=bool)[
            : architecture.sections.hidden_weights
        ]
    state = _load_state(saved, trained, mask, sum(architecture.widths[:-1]))
    n_statistics, keys = (
        architecture.inputs.n_dense - encoding.inputs.n_dense,
        encoding.keys,
    )
    if (own := saved["statistics"]) is None:
        _require(not n_statistics, "statistics")
        return Member(state)
    sums = _array(
        own["sums"], np.float32, (N_FOLDS, len(keys.known) + 1, -1), "statistics"
    )
    _require(sums.shape[2] * len(keys.fields) == n_statistics, "statistics")
    standard = _array(own["standard"], float, (2, sums.shape[2] - 1), "statistics")
    return Member(state, TargetStatistics(sums, standard))


def _save_outputs(outputs: Classes | Values) -> Saved:
    names = _CLASSES if isinstance(outputs, Classes) else _VALUES
    return {"loss": outputs.loss_name} | {
        name: getattr(outputs, name) for name in names
    }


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
    levels = _array(saved["levels"], float, (n_levels,), "quantiles")
    is_flat, has_levels = bool(saved["is_flat"]), bool(saved["has_levels"])
    return Values(saved["loss"], offset, scale, is_flat, levels, has_levels)


def _save_ensemble(model: Any) -> Saved:
    architecture = model.architecture
    return {
        "kind": "ensemble",
        "outputs": _save_outputs(model.outputs),
        "n_statistics": len(model.statistics_inputs),
        "hidden": [*architecture.widths[:-1]],
        "activation": model.activation,
        "concatenates": architecture.concatenates,
        "is_scaled": architecture.is_scaled,
        "members": [_save_member(member, architecture) for member in model.members],
        "report": model.report,
        "objective": model.objective,
        "n_unmeasured_rows": model.n_unmeasured_rows,
    }


def _load_ensemble(
    saved: Saved, encoding: Encoding, provenance: Provenance
) -> Ensemble:
    outputs, inputs = _load_outputs(saved["outputs"]), encoding.inputs
    widths = [*map(int, saved["hidden"]), outputs.width]
    _require(len(widths) > 1 and min(widths) > 0 and saved["members"], "layers")
    _require(saved["activation"] in ACTIVATIONS, "units")
    architecture = Architecture.of(
        inputs._replace(n_dense=inputs.n_dense + int(saved["n_statistics"])),
        widths,
        ACTIVATIONS[saved["activation"]],
        concatenate=saved["concatenates"],
        scaled=saved["is_scaled"],
    )
    members = [_load_member(own, architecture, encoding) for own in saved["members"]]
    history = saved["report"], saved["objective"], saved["n_unmeasured_rows"]
    return Ensemble(encoding, provenance, outputs, architecture, members, *history)
