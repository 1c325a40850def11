"""A fitted restricted Boltzmann machine."""

from collections.abc import Callable, Mapping
from copy import replace
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
from scipy.special import logsumexp

from .._core.architecture import Layer
from .._core.arrays import Array, aligned_copy, blocks, for_kernel
from .._core.equations import annealing, gibbs
from .._core.equations.gibbs import Machine
from .._core.equations.imputation import fill_gaps
from .._core.equations.rbm_scores import log_conditionals, uniform_scores
from .._core.equations.visible_units import Units
from .._core.rows import Block
from .._core.training.state import State
from .._data.columns.filling import filled, missing_cells
from .base import Model
from .visible import Visible, decode, log_slopes, read_visible

_ARRAYS = "components_", "intercept_hidden_", "intercept_visible_", "log_precisions_"
#: Imputing a row costs about as much as this many passes through the weights.
_IMPUTING_PASSES = 50
#: The start of annealing is fitted to this many samples, from chains of this length.
_N_START_ROWS, _N_START_STEPS = 512, 100
#: Marginalising a row's missing values takes this many chains, of this many steps.
_N_GAP_CHAINS, _N_GAP_STEPS = 4, 100


@dataclass(frozen=True)
class RBM(Model):
    """An RBM with logistic hidden units, and a visible unit for each field."""

    state: State
    units: Units
    loss_curve: list[float]
    #: Whether it was trained with one kind of unit for all inputs, as in format 1.
    has_uniform_units: bool = False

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
        return self.arrays | {
            "visible_units_": "bernoulli"
            if self.encoding.numbers.is_unit
            else "gaussian",
            "loss_curve_": self.loss_curve,
            "n_iter_": len(self.loss_curve),
        }

    @property
    def activation(self) -> str:
        return "logistic"

    @property
    def n_hidden(self) -> int:
        """The number of hidden units."""
        return len(self.state.mean_activity)

    def machine(self, dtype: Any) -> Machine:
        """Return the weights and the biases in some precision."""
        flat = self.state.parameters.astype(dtype, copy=False)
        is_gaussian = not self.encoding.numbers.is_unit
        return Machine.of(
            flat, self.n_hidden, is_gaussian, n_scaled=len(self.units.low)
        )

    def hidden_layers(self, network: int) -> list[Layer]:
        machine = self.machine(np.float32)
        return [Layer(machine.weights.T, machine.hidden_bias)]

    def responses(self, X: Any, owner: str, layers: slice) -> list[Array]:
        # Users may edit the weights, so their copies last for this call alone.
        @cache
        def parts(dtype: Any) -> tuple[Machine, Array]:
            machine, n_dense = self.machine(dtype), self.encoding.inputs.n_dense
            on_numbers, on_lookups = (
                machine.weights[:, :n_dense],
                machine.weights[:, n_dense:],
            )
            return machine._replace(
                weights=np.ascontiguousarray(on_numbers)
            ), on_lookups.T.copy()

        def function(block: Block) -> list[Array]:
            return [gibbs.block_responses(*parts(block.numbers.dtype), block)]

        work = self.n_hidden * (self.encoding.inputs.n_dense + 32)
        return self.map_rows(X, owner, function, self.n_hidden, work)

    def _map_visible(
        self, X: Any, owner: str, function: Callable[[Visible], Any], n_passes: int
    ) -> list[Array]:
        """Apply a function to blocks of the visible units' values."""
        width, read = self.encoding.inputs.width, partial(read_visible, self.encoding)
        n_values, work = 2 * (width + self.n_hidden), n_passes * width * self.n_hidden
        return self.map_rows(X, owner, function, n_values, work, read)  # type: ignore[arg-type]

    def _fill_gaps(self, values: Array, gaps: Array) -> None:
        fill_gaps(self.machine(np.float32), self.units, values, gaps)

    def _restore(self, numbers: Array, codes: Array) -> Any:
        return self.encoding.schema.restore(numbers, codes, "frame")

    def _within_bounds(self, rows: Visible) -> tuple[Array, Array]:
        """Return rows that the units can take, and what to add to their log-densities.

        That converts them to the units of X. Beyond its bounds, a number's density
        falls off as a power of the distance, so that no one row swamps a mean score.
        """
        values, (low, high, is_two_point, *_) = rows.values.astype(float), self.units
        numbers, is_known = values[:, : len(low)], ~rows.gaps[:, : len(low)]
        kept = numbers.clip(low, high)
        precisions = np.exp(self.machine(np.float64).log_precisions)
        terms = np.where(is_two_point, 0, log_slopes(self.encoding, kept))
        excess = np.fmax(rows.excess, np.abs(numbers - kept))
        terms -= 4 * np.log(np.hypot(1, np.sqrt(precisions) * excess / 2))
        numbers[...] = kept
        return values, terms.sum(axis=1, where=is_known)

    def scores(self, X: Any, owner: str) -> Array:
        """Return the pseudo-log-likelihood of the values that each row has."""
        machine, units = self.machine(np.float64), self.units

        def function(rows: Visible) -> list[Array]:
            if self.has_uniform_units:
                terms = uniform_scores(machine, rows.values.astype(float))
                return [terms.astype(rows.values.dtype)]
            values, terms = self._within_bounds(rows)
            is_missing = rows.gaps & ~rows.unseen
            self._fill_gaps(values, is_missing)
            terms += log_conditionals(machine, units, values).sum(1, where=~is_missing)
            return [terms.astype(rows.values.dtype)]

        return self._map_visible(X, owner, function, 1)[0]

    def _chains(self, n_rows: int, n_steps: int, rho: float, rng: Any) -> Array:
        """Return the ends of Gibbs chains that go on from any that training kept.

        Chains seldom pass between modes, so their starts decide each mode's share.
        """
        starts = self.state.chains[~np.isnan(self.state.chains[:, 0])]
        starts = starts if len(starts) else np.full((1, self.n_hidden), rho, np.float32)
        order = np.resize(rng.permutation(len(starts)), n_rows)
        machine, width = self.machine(np.float32), self.encoding.inputs.width
        out = np.empty((n_rows, width), np.float32)
        for part in blocks(n_rows, width + self.n_hidden, 64):
            hidden = starts[order[part]]
            out[part] = gibbs.run_chains(machine, self.units, hidden, n_steps, rng)
        return out

    def log_likelihood(
        self,
        X: Any,
        owner: str,
        effort: tuple[int, int],
        is_reverse: bool,
        rho: float,
        seed: int,
    ) -> Array:
        """Return each row's log-likelihood. ``effort`` is AIS's chains and steps."""
        (n_chains, n_steps), rng = effort, np.random.default_rng(seed)
        machine, units = self.machine(np.float32), self.units
        X = self.encoding.schema.check(X, owner=owner)
        samples = self._chains(max(_N_START_ROWS, n_chains), _N_START_STEPS, rho, rng)
        start = annealing.independent_machine(machine, units, samples)
        anneal = partial(annealing.log_weights, machine, start, units)

        def function(rows: Visible) -> list[Array]:
            values, terms = self._within_bounds(rows)
            logs = -annealing.free_energy(machine, values)
            if len(some := np.flatnonzero(rows.gaps.any(axis=1))):
                arguments = values[some].astype("f4"), rows.gaps[some], _N_GAP_STEPS
                own = np.random.default_rng(seed)
                runs = [anneal(*arguments, own) for _ in range(_N_GAP_CHAINS)]
                logs[some] = logsumexp(runs, axis=0) - np.log(_N_GAP_CHAINS)
            return [logs + terms]

        logs = self._map_visible(X, owner, function, 1)[0]
        samples, sign = samples[:n_chains], -1 if is_reverse else 1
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
        machine, hidden = self.machine(hidden.dtype), for_kernel(hidden, hidden.dtype)
        means = gibbs.reconstruction(machine, self.units, hidden)
        return self._restore(*decode(self.encoding, self.units, means))

    def impute(self, X: Any, owner: str) -> Any:
        """Return X with each missing value replaced by what the model expects."""
        schema = self.encoding.schema

        def function(rows: Visible) -> tuple[Array, Array]:
            values = self._within_bounds(rows)[0]
            self._fill_gaps(values, rows.gaps)
            return decode(self.encoding, self.units, values)

        is_missing = missing_cells(schema, schema.check(X, owner=owner))
        numbers, codes = self._map_visible(X, owner, function, _IMPUTING_PASSES)
        return filled(X, is_missing, schema.restore(numbers, codes, "array"))

    def gibbs(self, X: Any, owner: str, seed: int) -> Any:
        """Return the rows after one Gibbs step."""
        rng = np.random.default_rng(seed)

        def function(rows: Visible) -> tuple[Array, Array]:
            machine, (values, gaps, *_) = self.machine(rows.values.dtype), rows
            self._fill_gaps(values, gaps)
            hidden = gibbs.responses(machine, values)
            values = gibbs.reconstruction(machine, self.units, hidden, rng)
            return decode(self.encoding, self.units, values)

        # On threads, the blocks would share the generator in no fixed order.
        return self._restore(*self._map_visible(X, owner, function, 0))

    def sample(self, n_rows: int, n_steps: int, rho: float, seed: int) -> Any:
        """Return rows that the model draws."""
        values = self._chains(n_rows, n_steps, rho, np.random.default_rng(seed))
        return self._restore(*decode(self.encoding, self.units, values.astype(float)))
