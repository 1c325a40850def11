"""What every fitted model has: a layout, and a way to run block by block."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._core.arrays import BLOCK_ELEMENTS, Array, blocks
from .._core.equations.activations import ACTIVATIONS
from .._core.equations.workspace import Network
from .._core.rows import Block
from .._table.containers import output_dtype
from .._table.fields import Fields
from .._table.layout import Layout
from .._threads import NO_POOL, thread_pool

#: Turns a block of encoded rows into arrays that have an entry for each row.
type RowFunction = Callable[[Block], Sequence[Array]]

#: A call uses threads if it needs more multiplications than this.
_THREADED_WORK = 2**24


class Provenance(NamedTuple):
    """What a warm start or ``partial_fit`` must know of the training so far."""

    seed: int
    #: Whether later batches skip the high rates of a new stream, as after ``fit``.
    is_settled: bool
    #: The sum and the number of the sample weights.
    weight_totals: tuple[float, float]
    #: The parameters that can't change in a warm start or in ``partial_fit``.
    fixed_params: dict[str, Any]
    #: The value that each parameter that may be "auto" had, and the solver.
    settings: dict[str, Any]


@dataclass(frozen=True)
class Model(ABC):
    """A fitted model. It never changes, so threads can share it."""

    layout: Layout
    provenance: Provenance

    @property
    @abstractmethod
    def attributes(self) -> dict[str, Any]:
        """The public fitted attributes that describe the training."""

    @abstractmethod
    def networks(self, dtype: Any = np.float32) -> list[Network]:
        """Return its networks on the layout's inputs, which have no scales.

        That of an RBM has no output units.
        """

    @abstractmethod
    def responses(self, X: Any, owner: str, layers: slice) -> list[Array]:
        """Return the responses of some hidden layers of the first network."""

    @property
    def activation(self) -> str:
        """The name of the hidden units' activation function."""
        return [*ACTIVATIONS][self.networks()[0].architecture.activation]

    def input_names(self, names: Sequence[str] | Array) -> list[str]:
        """Return a label for each input that users see, given the columns' names."""
        return self.layout.input_names(names)

    def map_rows(
        self,
        X: Any,
        owner: str,
        function: RowFunction,
        n_values: int,
        work_per_row: int = 0,
        encode: Callable[[Fields, slice, Any], Any] | None = None,
    ) -> list[Array]:
        """Encode X block by block, and gather what ``function`` makes of each block.

        It holds about ``n_values`` for each row. With enough multiplications in all,
        the blocks run on threads. ``encode`` replaces the layout's own method.
        """
        table, encode = self.layout.table, encode or self.layout.encode
        X = table.check(X, owner=owner)
        dtype, n_rows, start = output_dtype(X), X.shape[0], 0
        gathered: dict[int, Array] = {}

        def run(fields: Fields, start: int, rows: slice) -> None:
            with np.errstate(all="ignore"):
                results = function(encode(fields, rows, dtype))
            for index, result in enumerate(results):
                if len(result) == n_rows:
                    gathered[index] = result
                    continue
                if index not in gathered:
                    shape = n_rows, *result.shape[1:]
                    gathered.setdefault(index, np.empty(shape, result.dtype))
                gathered[index][start + rows.start : start + rows.stop] = result

        is_threaded = n_rows * work_per_row > _THREADED_WORK
        with thread_pool() if is_threaded else nullcontext(NO_POOL) as pool:
            for part in table.parts(X):
                fields = table.read(part, warn_unseen=True)
                width = n_values + fields.stored_per_row + self.layout.inputs.n_dense
                width += work_per_row / 2**9
                if is_threaded:
                    # Several blocks for each thread even out their loads.
                    width = max(width, 16 * BLOCK_ELEMENTS / fields.n_rows)
                pool.map(
                    partial(run, fields, start), [*blocks(fields.n_rows, width / 2)]
                )
                start += fields.n_rows
        return [gathered[index] for index in range(len(gathered))]
