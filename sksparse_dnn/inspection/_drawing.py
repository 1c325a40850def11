"""What the displays share: axes, colours and labels."""

from collections.abc import Sequence
from inspect import cleandoc
from math import isqrt, prod
from numbers import Integral
from string import Template
from typing import Any

import numpy as np
from sklearn.utils import check_scalar

from .._core.arrays import Array

#: From Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, VERMILION, GREY = "#0072B2", "#D55E00", "#999999"
#: Blue is negative and red positive, as in the displays that use two flat colours.
SIGNED_COLORMAP = "RdBu_r"
#: Keeps matplotlib from reading a user's "$" or "_" as markup.
AS_TYPED = {"parse_math": False, "usetex": False}
_MAX_TICKS = 50
#: What the displays' docstrings share. They cite an entry as ``$name``.
_ENTRIES = {
    "estimator": """estimator : estimator
    A fitted estimator of this package, or a Pipeline or search with one.""",
    "network": """estimator : estimator
    A fitted classifier or regressor of this package, or a Pipeline or search
    with one.""",
    "feature_names": """feature_names : array-like of shape (n_features,), default=None
    Names for the columns that reach the estimator. None takes them from the
    estimator, or from the steps before it in a Pipeline.""",
    "ax": """ax : matplotlib Axes, default=None
    Where to draw. None makes a new figure.""",
    "axes": """ax_ : matplotlib Axes
    The axes that were drawn on.
figure_ : matplotlib Figure
    Their figure.""",
}
_RETURNS = "\nReturns\n-------\ndisplay : {}\n    The display, with its artists."


class Display:
    """The base class of the displays."""

    def __init_subclass__(cls) -> None:
        entries = _ENTRIES | {"returns": _RETURNS.format(cls.__name__)}
        methods = [vars(cls).get(name) for name in ("from_estimator", "plot")]
        for each in cls, *filter(None, methods):
            documented = getattr(each, "__func__", each)
            if text := documented.__doc__:
                documented.__doc__ = Template(cleandoc(text)).safe_substitute(entries)

    def _axes(self, ax: Any, size: tuple[float, float] | None = None) -> Any:
        """Store and return ``ax``, or else new axes of a size in inches."""
        if ax is None:
            try:
                import matplotlib.pyplot as plt
            except ImportError as error:
                raise ImportError(
                    f"{type(self).__name__} needs matplotlib, from the 'plot' extra: "
                    "pip install 'sksparse_dnn[plot]'"
                ) from error
            _, ax = plt.subplots(figsize=size, layout="constrained")
        self.ax_, self.figure_ = ax, ax.figure
        return ax


def size_for(row_labels: Sequence[Any] | Array) -> tuple[float, float]:
    """Return a figure size with room for a label on each row."""
    longest = max(len(str(label)) for label in row_labels)
    n_rows = min(len(row_labels), _MAX_TICKS)
    return 6 + 0.08 * longest, max(3.6, 1.2 + 0.2 * n_rows)


def label_ticks(axis: Any, labels: Sequence[Any] | Array, room: int = 50) -> None:
    """Write labels at 0, 1, 2 and so on, skipping some if there are very many.

    Along the x axis they turn upright if they need more than ``room`` characters.
    """
    positions = range(0, len(labels), -(-len(labels) // _MAX_TICKS))
    texts = [str(labels[position]) for position in positions]
    style: dict[str, Any] = dict(AS_TYPED)
    if axis.axis_name == "x" and len(texts) * (max(map(len, texts)) + 1) > room:
        style |= {"rotation": 90, "fontsize": "small"}
    axis.set_ticks(positions, texts, **style)


def strongest(sizes: Array, limit: int | None, name: str) -> Array:
    """Return the positions of the largest sizes, from the largest down."""
    if limit is not None:
        check_scalar(limit, name, Integral, min_val=1)
    return np.argsort(-sizes, kind="stable")[:limit]


def selection_label(noun: str, n_shown: int, n_all: int) -> str:
    """Return an axis label that says how many were left out."""
    return noun if n_shown == n_all else f"{noun} (strongest {n_shown} of {n_all})"


def checked_names(names: Any, count: int, argument: str, prefix: str = "") -> Array:
    """Return ``count`` names as strings, or numbered ones if there are none."""
    if names is None:
        names = [f"{prefix}{index}" for index in range(count)]
    if len(names) != count:
        raise ValueError(f"{argument} has {len(names)} names, but {count} are needed.")
    return np.array([str(name) for name in names], dtype=object)


def draw_bars(ax: Any, widths: Array, lefts: Any = 0.0, origin: float = 0.0) -> Any:
    """Draw bars from the top down, coloured by their sign, and a line at the origin."""
    colours = np.where(widths > 0, VERMILION, BLUE)
    bars = ax.barh(np.arange(len(widths)), widths, left=lefts, color=colours)
    ax.axvline(origin, color="black", linewidth=0.8)
    ax.set_ylim(len(widths) - 0.4, -0.6)
    return bars


def checked_image_shape(shape: Any, n_pixels: int) -> tuple[int, int] | None:
    """Return the shape of an image. None means a square, if there is one."""
    if shape is None:
        side = isqrt(n_pixels)
        return (side, side) if side**2 == n_pixels else None
    if np.shape(shape) != (2,) or min(shape) < 1 or prod(shape) != n_pixels:
        raise ValueError(
            f"image_shape must be (height, width), whose product is {n_pixels}, "
            f"but got {shape!r}."
        )
    return shape


def pixel_shape(ours: Any, given: Any) -> tuple[int, int] | None:
    """Return a given image shape, or a square if the estimator reads pixels."""
    if given is None and not ours._model.layout.numbers.looks_like_pixels:
        return None
    return checked_image_shape(given, ours.n_features_in_)


def draw_signed(ax: Any, values: Array, label: str, aspect: str = "equal") -> Any:
    """Draw a matrix in colours that are centred on 0, with a colour bar."""
    limit = np.nanmax(np.abs(values)) or 1.0
    image = ax.imshow(
        values,
        cmap=SIGNED_COLORMAP,
        vmin=-limit,
        vmax=limit,
        aspect=aspect,
        interpolation="nearest",
    )
    ax.figure.colorbar(image, ax=ax).set_label(label, **AS_TYPED)
    return image


def mosaic(images: Array, gap: int = 1) -> Array:
    """Tile images in a grid that is about square, with ``gap`` NaNs between them."""
    count, height, width = images.shape
    n_columns = min(count, int(np.ceil(np.sqrt(count * height / width))))
    n_rows = -(-count // n_columns)
    tiles = np.full((n_rows * n_columns, height + gap, width + gap), np.nan)
    tiles[:count, :height, :width] = images
    grid = tiles.reshape(n_rows, n_columns, height + gap, width + gap).swapaxes(1, 2)
    return grid.reshape(n_rows * (height + gap), -1)[:-gap, :-gap]
