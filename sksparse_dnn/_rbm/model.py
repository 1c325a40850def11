"""A fitted restricted Boltzmann machine."""

from collections.abc import Callable, Mapping, Sequence
from copy import replace
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.special import logsumexp

from .._core import inference
from .._core.architecture import Architecture
from .._core.arrays import Array, aligned, aligned_copy, blocks, for_kernel
from .._core.equations import gibbs
from .._core.equations.activations import LOGISTIC
from .._core.equations.gibbs import Machine
from .._core.equations.visible_units import Units
from .._core.equations.workspace import Network
from .._core.rows import Block
from .._core.training.state import State
from .._fitting.model import Model
from .._table.filling import filled, missing_cells
from . import annealing
from .imputation import fill_gaps
from .marginals import Marginal
from .scores import log_conditionals
from .visible import VisibleLayer, VisibleRows

_ARRAYS = "components_", "intercept_hidden_", "intercept_visible_", "log_precisions_"
#: Imputing a row costs about as much as this many passes through the weights.
_IMPUTING_PASSES = 50
#: The start of annealing is fitted to this many samples, from chains of this length.
_N_START_ROWS, _N_START_STEPS = 512, 100
#: Marginalising a row's missing values takes this many chains, of this many steps.
_N_GAP_CHAINS, _N_GAP_STEPS = 4, 100
#: A drawn number is ranked among at least this many draws.
_N_RANKED_ROWS = 1024


@dataclass(frozen=True)
class RBM(Model):
    """An RBM with logistic hidden units. ``VisibleLayer`` orders its visible ones."""

    #: Its parameters are the four ``arrays`` end to end, with the weights of shape
    #: (hidden, visible).
    state: State
    #: From ``VisibleLayer.units``. The ranges are finite.
    units: Units
    loss_curve: list[float]
    #: The distribution of each number field that has common values.
    marginals: Mapping[int, Marginal] = field(default_factory=dict)
    #: The positions among ``layout.categories`` of those whose MISSING row is a
    #: Bernoulli unit. Only migrated models have any, as with ``Numbers.flagged``.
    flagged_categories: Sequence[int] = ()

    @cached_property
    def visible(self) -> VisibleLayer:
        """The visible units among the layout's inputs."""
        return VisibleLayer(self.layout, self.flagged_categories)

    @cached_property
    def arrays(self) -> dict[str, Array]:
        """The public views of the parameters. Users may edit them in place."""
        return dict(zip(_ARRAYS, self.machine(np.float32)[:4], strict=True))

    def with_arrays(self, attributes: Mapping[str, Any]) -> RBM:
        """Return the model whose ``arrays`` are those that an estimator holds."""
        if all(attributes[name] is own for name, own in self.arrays.items()):
            return self
        given = {name: np.asarray(attributes[name], np.float32) for name in _ARRAYS}
        weights, hidden_bias, *others = self.arrays.values()
        n_hidden = given["intercept_hidden_"].size
        shapes = (n_hidden, weights.shape[1]), (n_hidden,), *map(np.shape, others)
        for (name, array), shape in zip(given.items(), shapes, strict=True):
            if array.shape != shape:
                raise ValueError(
                    f"{name} has shape {array.shape}, but a model with these inputs "
                    f"and {n_hidden} hidden biases needs {shape}."
                )
        flat = aligned_copy(np.concatenate([*given.values()], axis=None))
        if n_hidden != len(hidden_bias):
            return replace(self, state=State.of(flat, n_hidden))
        return replace(self, state=self.state._replace(parameters=flat))

    @property
    def attributes(self) -> dict[str, Any]:
        is_unit = self.layout.numbers.is_unit
        return self.arrays | {
            "visible_units_": "bernoulli" if is_unit else "gaussian",
            "loss_curve_": self.loss_curve,
            "n_iter_": len(self.loss_curve),
        }

    @property
    def n_hidden(self) -> int:
        """The number of hidden units."""
        return len(self.state.mean_activity)

    def machine(self, dtype: Any) -> Machine:
        """Return the weights and the biases in some precision."""
        flat = self.state.parameters.astype(dtype, copy=False)
        is_gaussian = not self.layout.numbers.is_unit
        return Machine.of(
            flat, self.n_hidden, is_gaussian, n_scaled=len(self.units.low)
        )

    def input_names(self, names: Sequence[str] | Array) -> list[str]:
        labels = self.layout.input_names(names)
        shown = self.layout.shown_order.argsort()[self.visible.inputs]
        return [labels[j] for j in shown.tolist()]

    @cached_property
    def _networks(self) -> dict[np.dtype, tuple[Array, Network]]:
        """The network in each precision, and the parameters that it was made from."""
        return {}

    def networks(self, dtype: Any = np.float32) -> list[Network]:
        known = self._networks.get(np.dtype(dtype))
        # Users may have edited the parameters in place.
        if known and np.array_equal(known[0], self.state.parameters):
            return [known[1]]
        machine = self.machine(np.float32)
        shape = Architecture.of(self.layout.inputs, (self.n_hidden, 0), LOGISTIC)
        flat = aligned((shape.sections.total,), dtype, np.zeros)
        shape.matrices(flat)[0][self.visible.inputs] = machine.weights.T
        shape.biases(flat)[0][:] = machine.hidden_bias
        network = Network.of(shape, flat)
        self._networks[np.dtype(dtype)] = self.state.parameters.copy(), network
        return [network]

    def responses(self, X: Any, owner: str, layers: slice) -> list[Array]:
        def function(block: Block) -> list[Array]:
            (network,) = self.networks(block.dense.dtype)
            return inference.responses(network, block, np.arange(len(block.dense)))

        work = self.n_hidden * (self.layout.inputs.n_dense + 32)
        return self.map_rows(X, owner, function, self.n_hidden, work)

    def _map_visible(
        self, X: Any, owner: str, function: Callable[[Any], Any], n_passes: int
    ) -> list[Array]:
        """Apply a function to blocks of ``VisibleRows``."""
        n_values = 2 * (self.visible.width + self.n_hidden)
        work = n_passes * self.visible.width * self.n_hidden
        return self.map_rows(X, owner, function, n_values, work, self.visible.read)

    def _fill_gaps(self, values: Array, gaps: Array) -> None:
        fill_gaps(self.machine(np.float32), self.units, values, gaps)

    def _restore(self, numbers: Array, codes: Array) -> Any:
        return self.layout.table.restore(numbers, codes, "frame")

    def _within_bounds(self, rows: VisibleRows) -> tuple[Array, Array]:
        """Return rows that the units can take, and what to add to their log-densities.

        That converts them to the units of X. Beyond its bounds, a number's density
        falls off as a power of the distance, so that no one row swamps a mean score.
        """
        low, high, is_two_point, *_ = self.units
        values = rows.values.astype(float)
        numbers = values[:, : len(low)]
        is_known = ~rows.gaps[:, : len(low)]
        kept = numbers.clip(low, high)
        precisions = np.exp(self.machine(np.float64).log_precisions)
        terms = np.where(is_two_point, 0, self.visible.log_slopes(kept))
        excess = np.fmax(rows.excess, np.abs(numbers - kept))
        terms -= 4 * np.log(np.hypot(1, np.sqrt(precisions) * excess / 2))
        numbers[...] = kept
        return values, terms.sum(axis=1, where=is_known)

    def scores(self, X: Any, owner: str) -> Array:
        """Return the pseudo-log-likelihood of the values that each row has."""
        machine = self.machine(np.float64)

        def function(rows: VisibleRows) -> list[Array]:
            values, terms = self._within_bounds(rows)
            is_missing = rows.gaps & ~rows.unseen
            self._fill_gaps(values, is_missing)
            logs = log_conditionals(machine, self.units, values)
            terms += logs.sum(axis=1, where=~is_missing)
            return [terms.astype(rows.values.dtype)]

        return self._map_visible(X, owner, function, 1)[0]

    def _chains(self, n_rows: int, n_steps: int, rho: float, rng: Any) -> Array:
        """Return the ends of Gibbs chains that go on from any that training kept.

        Chains seldom pass between modes, so their starts decide each mode's share.
        """
        starts = self.state.chains[~np.isnan(self.state.chains[:, 0])]
        starts = starts if len(starts) else np.full((1, self.n_hidden), rho, np.float32)
        order = np.resize(rng.permutation(len(starts)), n_rows)
        machine = self.machine(np.float32)
        width = self.visible.width
        out = np.empty((n_rows, width), np.float32)
        for part in blocks(n_rows, width + self.n_hidden, 64):
            hidden = starts[order[part]]
            out[part] = gibbs.run_chains(machine, self.units, hidden, n_steps, rng)
        return out

    def log_likelihood(
        self,
        X: Any,
        owner: str,
        n_chains: int,
        n_steps: int,
        is_reverse: bool,
        rho: float,
        seed: int,
    ) -> Array:
        """Return each row's log-likelihood, by annealed importance sampling."""
        rng = np.random.default_rng(seed)
        machine = self.machine(np.float32)
        units = self.units
        X = self.layout.table.check(X, owner=owner)
        samples = self._chains(max(_N_START_ROWS, n_chains), _N_START_STEPS, rho, rng)
        start = annealing.independent_machine(machine, units, samples)
        anneal = partial(annealing.log_weights, machine, start, units)

        def function(rows: VisibleRows) -> list[Array]:
            values, terms = self._within_bounds(rows)
            logs = -annealing.free_energy(machine, values)
            if len(some := np.flatnonzero(rows.gaps.any(axis=1))):
                arguments = values[some].astype("f4"), rows.gaps[some], _N_GAP_STEPS
                own = np.random.default_rng(seed)
                runs = [anneal(*arguments, own) for _ in range(_N_GAP_CHAINS)]
                logs[some] = logsumexp(runs, axis=0) - np.log(_N_GAP_CHAINS)
            return [logs + terms]

        logs = self._map_visible(X, owner, function, 1)[0]
        samples = samples[:n_chains]
        sign = -1 if is_reverse else 1
        everywhere = np.ones(samples.shape, bool)
        if is_reverse:
            # The chains have to start at samples of the model, so these are annealed.
            samples = gibbs.run_chains(
                machine, units, gibbs.responses(machine, samples), n_steps, rng
            )
        runs = anneal(samples, everywhere, n_steps, rng, is_reverse)
        return logs - sign * (logsumexp(sign * runs) - np.log(n_chains))

    def reconstruct(self, hidden: Array) -> Any:
        """Return the expected rows for some hidden responses."""
        hidden = for_kernel(hidden, hidden.dtype)
        means = gibbs.reconstruction(self.machine(hidden.dtype), self.units, hidden)
        return self._restore(*self.visible.decode(self.units, means))

    def impute(self, X: Any, owner: str) -> Any:
        """Return X with each missing value replaced by what the model expects."""
        table = self.layout.table

        def function(rows: VisibleRows) -> tuple[Array, Array]:
            values = self._within_bounds(rows)[0]
            self._fill_gaps(values, rows.gaps)
            return self.visible.decode(self.units, values)

        is_missing = missing_cells(table, table.check(X, owner=owner))
        numbers, codes = self._map_visible(X, owner, function, _IMPUTING_PASSES)
        return filled(X, is_missing, table.restore(numbers, codes, "array"))

    def gibbs(self, X: Any, owner: str, seed: int) -> Any:
        """Return the rows after one Gibbs step.

        Marginals play no part: fed back into a chain, they would lead it astray.
        """
        rng = np.random.default_rng(seed)

        def function(rows: VisibleRows) -> tuple[Array, Array]:
            machine = self.machine(rows.values.dtype)
            self._fill_gaps(rows.values, rows.gaps)
            hidden = gibbs.responses(machine, rows.values)
            draws = gibbs.reconstruction(machine, self.units, hidden, rng)
            return self.visible.decode(self.units, draws)

        # On threads, the blocks would share the generator in no fixed order.
        return self._restore(*self._map_visible(X, owner, function, 0))

    def sample(self, n_rows: int, n_steps: int, rho: float, seed: int) -> Any:
        """Return rows that the model draws, in which common values have their share."""
        n_drawn = max(n_rows, _N_RANKED_ROWS) if self.marginals else n_rows
        draws = self._chains(n_drawn, n_steps, rho, np.random.default_rng(seed))
        numbers, codes = self.visible.decode(self.units, draws[:n_rows].astype(float))
        low, high, *_ = self.layout.numbers.summary
        for number, marginal in self.marginals.items():
            own = draws[:, self.visible.fields.searchsorted(number)]
            levels = (own.argsort().argsort()[:n_rows] + 0.5) / n_drawn
            numbers[:, number] = marginal.quantiles(levels, low[number], high[number])
        return self._restore(numbers, codes)
