"""A fitted ensemble of networks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._core import inference
from .._core.architecture import Architecture, Layer
from .._core.arrays import Array, aligned
from .._core.equations.activations import ACTIVATIONS
from .._core.equations.input_layer import as_matrix
from .._core.equations.workspace import Network
from .._core.inference import PrunedNetwork
from .._core.products import SPARSE_COST
from .._core.rows import Block
from .._core.training.state import State
from .._data.encoders.statistics import TargetStatistics
from .._data.outputs import Classes, Values
from .base import Model

#: From this many rows on, it is worth compacting a pruned network to predict.
_MIN_PRUNED_ROWS = 32


class Member(NamedTuple):
    """One network of an ensemble."""

    state: State
    statistics: TargetStatistics | None = None

    def with_statistics(self, block: Block) -> Block:
        """Return a block as this network reads rows that it wasn't trained on."""
        if self.statistics is None:
            return block
        values = self.statistics.encode(block.keys)
        return block._replace(statistics=values.astype(block.numbers.dtype, copy=False))


@dataclass(frozen=True)
class Ensemble(Model):
    """Networks of one shape, whose outputs are averaged."""

    outputs: Classes | Values
    architecture: Architecture
    members: Sequence[Member]
    #: The curves and measurements that are public attributes, by their names.
    report: dict[str, Any]
    #: The penalties that training used, and the rows since the last measurements.
    objective: list[Any] = field(default_factory=list)
    n_unmeasured_rows: int = 0

    @property
    def attributes(self) -> dict[str, Any]:
        attributes = self.report | {"n_outputs_": self.outputs.width}
        if isinstance(self.outputs, Classes):
            attributes["classes_"] = self.outputs.classes
        return attributes | {"n_iter_": len(self.report["loss_curve_"])}

    @property
    def activation(self) -> str:
        return [*ACTIVATIONS][self.architecture.activation]

    @property
    def statistics_inputs(self) -> Array:
        """The positions of the target statistics among the networks' inputs."""
        return np.arange(self.encoding.inputs.n_dense, self.architecture.inputs.n_dense)

    @cached_property
    def _predicting(self) -> Architecture:
        """The architecture with no input scales, and lookups for unseen categories."""
        inputs, n_more = self.architecture.inputs, len(self.encoding.categories.fields)
        groups = np.zeros(len(inputs.lookup_groups) + n_more, np.int32)
        return self.architecture.with_inputs(
            inputs._replace(lookup_groups=groups), scaled=False
        )

    @cached_property
    def _networks(self) -> dict[Any, Any]:
        return {}

    def network(self, member: int, dtype: Any = np.float32) -> Network:
        """Return a member's network, ready to predict."""
        key = member, np.dtype(dtype)
        if key not in self._networks:
            trained, architecture = self.architecture, self._predicting
            parameters = self.members[member].state.parameters
            flat = aligned((architecture.sections.total,), dtype)
            n_lookups, end = trained.sections.lookups, trained.sections.biases
            flat[:n_lookups] = parameters[:n_lookups]
            flat[architecture.sections.lookups :] = parameters[n_lookups:end]
            if trained.is_scaled:
                scales = inference.prepared(trained, parameters).scales
                scales, start = scales[trained.inputs.groups, None], 0
                for weights in architecture.input_weights(flat):
                    own = scales[start : start + len(weights)]
                    weights[: len(own)] *= own
                    start += len(weights)
            self._average_lookups(architecture.input_weights(flat)[2])
            self._networks[key] = inference.prepared(architecture, flat)
        return self._networks[key]

    def _average_lookups(self, lookups: Array) -> None:
        """Fill in the lookups of unseen categories, which come last."""
        categories, numbers = self.encoding.categories, self.encoding.numbers
        starts = len(numbers.fields) * numbers.is_sparse + categories.starts
        unseen = lookups[len(lookups) - len(categories.fields) :]
        for out, start, shares in zip(
            unseen, starts, categories.unseen_shares, strict=False
        ):
            out[:] = shares @ lookups[start : start + len(shares)]

    def layers(self, member: int = 0) -> list[Layer]:
        """Return a member's layers, with the input scales folded into the weights."""
        layers = self._predicting.unpack(self.network(member).parameters)
        pairs = zip(layers, self.architecture.fan_ins, strict=True)
        return [Layer(weights[:fan_in], bias) for (weights, bias), fan_in in pairs]

    def hidden_layers(self, network: int) -> list[Layer]:
        layers = self.layers(network % len(self.members))[:-1]
        below = zip(layers, (0, *self.architecture.widths), strict=False)
        return [
            Layer(np.delete(w, n + self.statistics_inputs, 0) if len(w) > n else w, b)
            for (w, b), n in below
        ]

    def input_names(self, names: Sequence[str] | Array) -> list[str]:
        """Return a label for each input of the networks."""
        labels, keys = self.encoding.input_names(names), self.encoding.keys.fields
        if not len(keys):
            return labels
        fields = self.encoding.field_names(names)[
            len(self.encoding.schema.number_origins) :
        ]
        n_means = len(self.statistics_inputs) // len(keys) - 1
        means = [f"mean of target {n + 1}" for n in range(n_means)]
        kinds = ["count", *(["mean target"] if n_means == 1 else means)]
        joined = [" & ".join(fields[f] for f in dict.fromkeys(key)) for key in keys]
        at = self.encoding.inputs.n_dense
        labels[at:at] = [f"{key} ({kind})" for key in joined for kind in kinds]
        return labels

    @cached_property
    def _is_pruned(self) -> bool:
        """Whether running only the weights that aren't zero is the faster way."""
        architecture, parameters = self.architecture, self.members[0].state.parameters
        n_kept = np.count_nonzero(parameters[: architecture.sections.weights])
        # Each input has to be written out and transposed first.
        cost = SPARSE_COST * n_kept + 32 * architecture.inputs.width
        return bool(2 * cost < architecture.work_per_row)

    def _pruned(self, member: int, dtype: Any) -> PrunedNetwork:
        if (key := (member, dtype, "pruned")) not in self._networks:
            parameters = self.network(member, dtype).parameters
            self._networks[key] = PrunedNetwork.of(self._predicting, parameters)
        return self._networks[key]

    def mean_output(self, block: Block, kind: int) -> Array:
        """Return the mean of the networks' outputs, after the link of a loss's kind."""
        n_rows, dtype, share = (
            len(block.numbers),
            block.numbers.dtype,
            1 / len(self.members),
        )
        mean, rows = np.zeros((n_rows, self.outputs.width), dtype), np.arange(n_rows)
        if n_rows >= _MIN_PRUNED_ROWS and self._is_pruned:
            x = written_out(self._predicting, block)
            for index, member in enumerate(self.members):
                if member.statistics is not None:
                    x[:, self.statistics_inputs] = member.statistics.encode(block.keys)
                self._pruned(index, dtype).add_outputs(x, kind, share, mean)
            return mean
        work = inference.forward_buffers(self._predicting, n_rows, dtype)
        for index, member in enumerate(self.members):
            network, own = self.network(index, dtype), member.with_statistics(block)
            inference.add_outputs(network, own, rows, kind, share, work, mean)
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
        architecture = self.architecture
        n_tables = 2 * architecture.inputs.n_groups - 2 * architecture.inputs.n_dense
        return architecture.work_per_row + 2 * n_tables * architecture.n_readers

    def block_responses(self, block: Block, rows: Array) -> list[Array]:
        """Return the first network's hidden responses to some encoded rows."""
        network = self.network(0, block.numbers.dtype)
        return inference.responses(
            network, self.members[0].with_statistics(block), rows
        )

    def responses(self, X: Any, owner: str, layers: slice) -> list[Array]:
        def function(block: Block) -> list[Array]:
            found = self.block_responses(block, np.arange(len(block.numbers)))
            return [np.ascontiguousarray(layer) for layer in found[layers]]

        n_units = sum(self.architecture.widths)
        return self.map_rows(X, owner, function, n_units, self.work_per_row)


def written_out(architecture: Architecture, block: Block) -> Array:
    """Return rows with a column for each input. Those of statistics are left at 0."""
    inputs, n_numbers = architecture.inputs, block.numbers.shape[1]
    if inputs.width == n_numbers:
        return block.numbers
    rows, lookups = np.arange(len(block.numbers)), np.arange(len(inputs.lookup_groups))
    matrix, sizes = as_matrix(block, rows, lookups), np.diff(inputs.bin_starts)
    first, count = np.repeat(inputs.bin_starts[:-1], sizes), np.repeat(sizes, sizes)
    number, half = np.arange(len(first)) - first, (count + 1) // 2
    positions = np.repeat(block.positions, sizes, axis=1)
    bins = (positions - number).clip(0, 1) - inputs.bin_centres
    # Beyond the outer edges, extrapolate the mean slope of the nearer half of the bins.
    bins += (positions - count).clip(0) / half * (number >= count - half)
    bins += positions.clip(max=0) / half * (number < half)
    blank = np.zeros((len(rows), inputs.n_dense - n_numbers))
    parts = matrix[:, :n_numbers], blank, bins, matrix[:, n_numbers:]
    return np.hstack(parts, dtype=matrix.dtype)
