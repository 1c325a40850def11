"""Random numbers for dropout and Gibbs sampling."""

from collections.abc import Callable
from math import prod

import numpy as np
from numpy.typing import DTypeLike

from .arrays import Array

_N_WINDOWS = 8192


class Noise:
    """Noise that is drawn once and then read through windows at random offsets.

    Fresh numbers would cost more than a small network's matrix products. All
    members of a stack see the same noise, so none depends on its neighbours.
    """

    def __init__(self, seed: tuple[int, ...], dtype: DTypeLike) -> None:
        self._seed = seed
        self._dtype = dtype
        self._pools: dict[tuple[object, int], Array] = {}
        self.start_epoch(0)

    def start_epoch(self, epoch: int) -> None:
        """Reseed, so that an epoch's draws don't depend on how it was reached."""
        self.rng = np.random.default_rng([*self._seed, 0, epoch])
        self._offsets: list[int] = []

    def uniform(self, shape: tuple[int, ...]) -> Array:
        """Return values in [0, 1)."""
        return self._window("uniform", shape, lambda rng, n: rng.random(n, np.float32))

    def normal(self, shape: tuple[int, ...]) -> Array:
        """Return standard normal values."""
        return self._window(
            "normal", shape, lambda rng, n: rng.standard_normal(n, np.float32)
        )

    def dropout_mask(self, shape: tuple[int, ...], rate: float) -> Array:
        """Return 0 with probability ``rate``, and otherwise ``1 / (1 - rate)``."""
        return self._window(
            rate, shape, lambda rng, n: (rng.random(n, np.float32) >= rate) / (1 - rate)
        )

    def _window(
        self,
        kind: object,
        shape: tuple[int, ...],
        draw: Callable[[np.random.Generator, int], Array],
    ) -> Array:
        size = prod(shape)
        # Batches that differ by one row share a pool.
        n_pages = size // _N_WINDOWS + 2
        if (pool := self._pools.get((kind, n_pages))) is None:
            rng = np.random.default_rng([*self._seed, 1, n_pages])
            pool = draw(rng, n_pages * _N_WINDOWS).astype(self._dtype, copy=False)
            self._pools[kind, n_pages] = pool
        if not self._offsets:
            self._offsets = self.rng.integers(_N_WINDOWS, size=128).tolist()
        start = self._offsets.pop()
        return pool[start : start + size].reshape(shape)
