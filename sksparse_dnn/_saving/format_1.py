"""Rewriting a model of format 1 in the terms of format 2. It predicts the same."""

from itertools import accumulate, pairwise

import numpy as np

from .._core.arrays import Array
from .._table.records import Saved
from .._table.summaries import Summary
from .format_2 import SCALE_SPEED

_REPORTED = (
    "loss_curve_",
    "validation_loss_curve_",
    "validation_scores_",
    "best_iter_",
    "pretrained_sparsity_",
    "selectivity_curve_",
    "response_sparsity_",
    "collective_weights_",
    "feature_importances_",
    "feature_importances_std_",
)
_MOMENTS = "first_moment", "second_moment"


def from_format_1(model: Saved, attributes: Saved) -> Saved:
    """Return the model in format 2, and remove its parts from ``attributes``."""
    saved = (
        _ensemble(model, attributes)
        if "architecture" in model
        else _rbm(model, attributes)
    )
    saved["encoding"] = _encoding(attributes)
    saved["provenance"] = {
        "seed": model["seed"],
        "solver": model["solver"],
        "is_settled": model["is_settled"],
        "weight_totals": (0.0, 0.0),
        "fixed_params": model["params"],
        "settings": attributes["settings_"],
    }
    return saved


def _encoding(attributes: Saved) -> Saved:
    old, labels = attributes.pop("_encoding"), attributes.pop("_column_labels")
    numeric, categorical, known = old["numeric"], old["categorical"], old["categories"]
    n = len(numeric)
    header = {
        "n_columns": old["n_columns"],
        "names": attributes.get("feature_names_in_"),
        "labels": labels if len(labels) else None,
    }
    readers = [*map(_reader, categorical, known, strict=True)]
    is_unit = old["is_unit"]
    scaling = {
        "offset": old["offset"],
        "scale": old["scale"],
        "low": np.full(n, 0.0 if is_unit else -1e6),
        "high": np.full(n, 1.0 if is_unit else 1e6),
        "missing_code": np.full(n, np.nan),
        "limit": np.inf if is_unit else old["limit"],
        "gain": 1.0 if is_unit else old["gain"],
    }
    binned, first = np.unique(old["bin_owner"], return_index=True)
    starts = np.append(first, len(old["bin_owner"]))
    last = old["bin_high"][starts[1:] - 1] if len(binned) else []
    edges, tops = (
        np.insert(old[end], starts[1:], last) for end in ("bin_low", "bin_high")
    )
    bins = {"fields": binned, "starts": starts, "edges": edges, "tops": tops}
    return {
        "schema": {"header": header, "readers": readers, "frame": None},
        "support": np.ones(old["n_columns"], bool),
        "numbers": {
            "fields": np.arange(n),
            "scaling": scaling if old["is_on"] else None,
            "bins": bins | {"limit": old["limit"], "extends": False},
            "flagged": np.flatnonzero(np.isin(numeric, old["flagged"])),
            "summary": dict.fromkeys(Summary._fields, np.zeros(n)),
            # Format 1 also called a table sparse for its many categories.
            "is_sparse": old["is_sparse"] and n > 1000,
            "is_unit": is_unit,
            "is_image": old["is_image"],
        },
        "categories": {
            "fields": np.arange(len(categorical)),
            "codes": [np.arange(len(values)) for values in known],
            # An unseen category was 0 in all its columns.
            "unseen_shares": [np.zeros(len(values)) for values in known],
            "flagged": np.flatnonzero(np.isin(categorical, old["flagged"])),
        },
        "keys": {"fields": np.empty((0, 2), int), "known": np.empty(0, int)},
    }


def _reader(column: int, values: Array) -> Saved:
    levels = {
        "values": list(values),
        # Format 1 kept no counts.
        "counts": np.full(len(values), 2),
        "n_rows": 2 * len(values),
        "is_single": True,
        "digests": [],
    }
    reader = {"reader": "category", "levels": [levels], "is_text": False}
    return reader | {"column": int(column)}


def _progress(state: Saved, member: int, n_hidden: int) -> Saved:
    activity, chains = state["mean_activity"], state["chains"]
    return {
        "mean_activity": np.full(n_hidden, -1)
        if activity is None
        else activity[member, :, 0],
        "chains": np.empty((0, n_hidden)) if chains is None else chains[member],
        "step": state["step"],
        "epoch": state["epoch"],
    }


def _cut(flat: Array, shapes: list[tuple[int, ...]]) -> list[Array]:
    ends = pairwise(accumulate(map(np.prod, shapes), initial=0))
    return [
        flat[a:b].reshape(shape) for (a, b), shape in zip(ends, shapes, strict=True)
    ]


def _rbm(model: Saved, attributes: Saved) -> Saved:
    state, weights = model["state"], attributes["components_"]
    n_hidden, n_visible = weights.shape
    biases = attributes["intercept_hidden_"], attributes["intercept_visible_"]
    # Gaussian units had a variance of 1 and no bounds.
    is_gaussian = attributes["visible_units_"] == "gaussian"
    zeros = np.zeros(len(attributes["_encoding"]["numeric"]) * is_gaussian)
    arrays: Saved = {"parameters": (weights, *biases, zeros)}
    for name in _MOMENTS:
        size = weights.size + n_hidden + n_visible
        flat = np.zeros(size) if state[name] is None else state[name][0]
        own, *others = _cut(flat, [(n_visible, n_hidden), (n_hidden,), (n_visible,)])
        arrays[name] = own.T, *others, zeros
    names = "weights", "hidden_bias", "visible_bias", "log_precisions"
    return {
        "kind": "rbm",
        "has_uniform_units": True,
        "ranges": {
            "low": zeros - np.inf,
            "high": zeros + np.inf,
            "is_two_point": zeros,
        },
        "loss_curve": attributes["loss_curve_"],
        **{
            name: dict(zip(names, values, strict=True))
            for name, values in arrays.items()
        },
        **_progress(state, 0, n_hidden),
    }


def _ensemble(model: Saved, attributes: Saved) -> Saved:
    shape, state = model["architecture"], model["state"]
    groups, n_networks = _groups(attributes["_encoding"]), len(state["parameters"])
    return {
        "kind": "ensemble",
        "outputs": model["outputs"] | {"levels": (), "has_levels": False},
        "hidden": [*shape["hidden"]],
        "activation": shape["activation"],
        "concatenates": shape["concatenate"],
        "is_scaled": bool(shape["scaled"]),
        "members": [_member(shape, state, k, groups) for k in range(n_networks)],
        "report": {name: attributes[name] for name in _REPORTED if name in attributes},
        "objective": [],
        "n_unmeasured_rows": 0,
    }


def _groups(old: Saved) -> Array:
    """Return each input's group. A column's bins form one, as its categories do."""
    n_bins = np.unique(old["bin_owner"], return_counts=True)[1]
    sizes = [1] * len(old["numeric"]) + [*n_bins, *map(len, old["categories"])]
    sizes = [size for size in sizes if size] + [1] * len(old["flagged"])
    return np.repeat(np.arange(len(sizes)), sizes)


def _member(shape: Saved, state: Saved, member: int, groups: Array) -> Saved:
    """Return one network in format 2.

    Format 1 has a scale for each input and format 2 one for each group, so the
    remaining factor is folded into the weights.
    """
    (n_inputs,), widths = shape["inputs"], [*shape["hidden"], shape["n_outputs"]]
    n_readers = len(shape["hidden"]) if shape["concatenate"] else 1
    below = enumerate(zip([0, *widths], widths, strict=False))
    shapes = [
        (n + n_inputs * (depth < n_readers), width) for depth, (n, width) in below
    ]
    flat, scale = state["parameters"][member], np.ones(n_inputs, np.float32)
    log_scales = np.empty(0)
    if shape["scaled"]:
        scale = np.exp(8.0 * flat[-n_inputs:])
        scale /= np.sqrt(np.vecdot(scale, scale) / n_inputs)
        shared = np.bincount(groups, scale**2) / np.bincount(groups) + 1e-30
        shared = np.sqrt(shared / shared.mean())
        scale, log_scales = scale / shared[groups], np.log(shared) / SCALE_SPEED

    def layers(flat: Array, factor: Array) -> Saved:
        arrays = _cut(flat.copy(), [*shapes, *((width,) for width in widths)])
        for weights in arrays[:n_readers]:
            weights[-n_inputs:] *= factor[:, None]
        return {"weights": arrays[: len(widths)], "biases": arrays[len(widths) :]}

    saved: Saved = {
        "parameters": layers(flat, scale) | {"log_scales": log_scales},
        "mask": None,
        "statistics": None,
    }
    squares = state["second_moment"]
    squares = np.zeros_like(flat) if squares is None else squares[member]
    saved["second_moment"] = layers(squares, scale.clip(1e-6) ** -2)
    if state["mask"] is not None:
        mask = np.pad(state["mask"][member], (0, len(flat) - state["mask"].shape[1]))
        saved["mask"] = [np.packbits(flags > 0) for flags in _cut(mask, [*shapes])]
    return saved | _progress(state, member, sum(shape["hidden"]))
