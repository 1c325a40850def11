"""The semi-autoencoder that pre-trains one hidden layer."""

from .architecture import Architecture
from .arrays import Array, Matrix, dense
from .layers import Layers
from .network import Backpropagation
from .noise import Noise
from .stack import Coefficients, State


def autoencoder_architecture(
    frozen: Layers, n_columns: int, n_units: int, enhancement: str | None
) -> Architecture:
    """Return the shape of the autoencoder that sits on the ``frozen`` layers."""
    if not frozen.biases:
        return Architecture((n_columns,), (n_units,), n_columns, frozen.activation)
    n_below = frozen.biases[-1].shape[1]
    inputs = (n_below, n_columns) if enhancement == "concatenate" else (n_below,)
    n_outputs = n_below if enhancement is None else n_columns
    return Architecture(inputs, (n_units,), n_outputs, frozen.activation)


class SemiAutoencoder(Backpropagation):
    """An encoder and an untied linear decoder, trained on squared error.

    ================  ==================  ==========
    ``enhancement``   reads               reproduces
    ================  ==================  ==========
    "concatenate"     the layer below, x  x
    "reconstruct"     the layer below     x
    None              the layer below     the same
    ================  ==================  ==========
    """

    def __init__(
        self,
        architecture: Architecture,
        state: State,
        coefficients: Coefficients,
        frozen: Layers,
        enhancement: str | None,
        *,
        row_weights: Array | None = None,
        running_mean: bool = False,
    ) -> None:
        super().__init__(
            architecture,
            state,
            coefficients,
            "reconstruction",
            row_weights=row_weights,
            running_mean=running_mean,
        )
        self._frozen = frozen
        self._enhancement = enhancement

    def evaluate(self, rows: Array, x: Matrix, noise: Noise) -> Array:
        below = [self._frozen.top(x.T)] if self._frozen.biases else []
        reproduces_x = not below or self._enhancement is not None
        targets = dense(x).T.copy() if reproduces_x else below[0]
        reads_x = not below or self._enhancement == "concatenate"
        shares = self.shares(rows)
        return self.backpropagate(
            x if reads_x else None, targets, shares, shares, noise, below
        )
