"""A fitted ensemble of networks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from .._core import inference
from .._core.architecture import Architecture, Layer
from .._core.arrays import Array
from .._core.equations.workspace import Forward, Network
from .._core.inference import PrunedNetwork
from .._core.products import SPARSE_COST
from .._core.rows import Block
from .._core.training.state import State
from .._fitting.model import Model
from .._table.targets import Classes, Values

#: From this many rows on, it is worth compacting a pruned network to predict.
_MIN_PRUNED_ROWS = 32


@dataclass(frozen=True, eq=False)
class Member:
    """One network of an ensemble, with what it needs to go on training."""

    architecture: Architecture
    state: State
    #: The value of each of its parameters that may be "auto", and its style.
    settings: dict[str, Any]
    #: The penalties that its training used.
    terms: list[float] = field(default_factory=list)

    @cached_property
    def _compiled(self) -> dict[Any, Any]:
        return {}

    def network(self, dtype: Any = np.float32) -> Network:
        """Return the network with its scales folded in, ready to predict."""
        if (key := np.dtype(dtype)) not in self._compiled:
            parameters = self.state.parameters
            self._compiled[key] = inference.folded(self.architecture, parameters, key)
        return self._compiled[key]

    @cached_property
    def _is_pruned(self) -> bool:
        """Whether running only the weights that aren't zero is the faster way."""
        architecture = self.architecture
        n_kept = np.count_nonzero(
            self.state.parameters[: architecture.sections.weights]
        )
        # Each input has to be written out and transposed first.
        cost = SPARSE_COST * n_kept + 32 * architecture.inputs.width
        return bool(2 * cost < architecture.work_per_row)

    def add_outputs(
        self, block: Block, kind: int, share: float, work: Forward, out: Array
    ) -> None:
        """Add a ``share`` of the outputs, after the link of a loss's kind."""
        network = self.network(out.dtype)
        if len(out) < _MIN_PRUNED_ROWS or not self._is_pruned:
            rows = np.arange(len(out))
            inference.add_outputs(network, block, rows, kind, share, work, out)
            return
        if (key := ("pruned", out.dtype)) not in self._compiled:
            self._compiled[key] = PrunedNetwork.of(*network[:2])
        x = inference.written_out(network, block)
        self._compiled[key].add_outputs(x, kind, share, out)


@dataclass(frozen=True)
class Ensemble(Model):
    """Networks that read the same inputs, and whose outputs are averaged."""

    outputs: Classes | Values
    members: Sequence[Member]
    #: The curves and measurements that are public attributes, by their names.
    report: dict[str, Any]
    #: The rows of a stream since the last measurements.
    n_unmeasured_rows: int = 0

    @property
    def attributes(self) -> dict[str, Any]:
        attributes = self.report | {
            "n_outputs_": self.outputs.width,
            "n_iter_": len(self.report["loss_curve_"]),
            "member_settings_": [dict(member.settings) for member in self.members],
        }
        if isinstance(self.outputs, Classes):
            attributes["classes_"] = self.outputs.classes
        return attributes

    def networks(self, dtype: Any = np.float32) -> list[Network]:
        return [member.network(dtype) for member in self.members]

    def layers(self) -> list[Layer]:
        """Return the first member's layers, with the inputs in their shown order."""
        architecture, parameters, _ = self.members[0].network()
        layers, order = architecture.unpack(parameters), self.layout.shown_order
        for (weights, _), n_below in zip(
            layers, (0, *architecture.widths), strict=False
        ):
            if len(weights) > n_below:
                weights[n_below:] = weights[n_below + order]
        return layers

    @cached_property
    def _largest(self) -> Architecture:
        """The architecture whose buffers suit all members."""
        each = (member.architecture for member in self.members)
        return max(each, key=lambda architecture: architecture.unit_starts[-1])

    def mean_output(self, block: Block, kind: int) -> Array:
        """Return the mean of the networks' outputs, after the link of a loss's kind."""
        n_rows, dtype = len(block.dense), block.dense.dtype
        mean = np.zeros((n_rows, self.outputs.width), dtype)
        work = inference.forward_buffers(self._largest, n_rows, dtype)
        for member in self.members:
            member.add_outputs(block, kind, 1 / len(self.members), work, mean)
        return mean

    @cached_property
    def _link(self) -> int:
        return self.outputs.loss.kind

    def predict(self, X: Any, owner: str, only_labels: bool = False) -> Array:
        """Return probabilities or values, or with ``only_labels`` the classes."""
        finish: Callable[[Array], Array] = self.outputs.decode
        kind = self._link
        if only_labels and isinstance(self.outputs, Classes):
            finish = self.outputs.labels
            if len(self.members) == 1 and self.outputs.label_dtype is None:
                kind = inference.IDENTITY
        return self.map_rows(
            X,
            owner,
            lambda block: [finish(self.mean_output(block, kind))],
            self.outputs.width,
            len(self.members) * self.work_per_row,
        )[0]

    @cached_property
    def work_per_row(self) -> int:
        """About how many multiplications one network needs for a row."""
        n_tables = len(self.layout.inputs.table_widths)
        return self._largest.work_per_row + 2 * n_tables * self._largest.n_readers

    def responses(self, X: Any, owner: str, layers: slice) -> list[Array]:
        def function(block: Block) -> list[Array]:
            network = self.members[0].network(block.dense.dtype)
            found = inference.responses(network, block, np.arange(len(block.dense)))
            return [np.ascontiguousarray(layer) for layer in found[layers]]

        n_units = sum(self._largest.widths)
        return self.map_rows(X, owner, function, n_units, self.work_per_row)
