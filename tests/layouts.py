"""Learning layouts in tests, and running random networks on them."""

import naive
import numpy as np

from sksparse_dnn._core.architecture import Architecture
from sksparse_dnn._core.equations.activations import TANH
from sksparse_dnn._table.layout import Layout
from sksparse_dnn._table.number_rules import NumberOptions
from sksparse_dnn._table.table import Table

FOR_NETWORK = NumberOptions(for_network=True)


def layout_of(X, options=FOR_NETWORK, is_stream=False, support=None):
    numbers_only = not options.is_on
    table, data = Table.learn(
        X, None, None, numbers_only=numbers_only, is_stream=is_stream
    )
    rows = np.arange(data.n_rows)
    return Layout.learn(table, data, rows, options, is_stream, support)


def grown(layout, X, options=FOR_NETWORK, is_stream=True):
    rows = np.arange(X.shape[0])
    return layout.grown(layout.table.check(X), rows, options, is_stream)[0]


def encoded(layout, X):
    data = layout.table.read(layout.table.check(X))
    return layout.encode(data, slice(None), np.dtype(float))


def random_network(layout, seed=0, **options):
    """Return an architecture and its parameters."""
    architecture = Architecture.of(layout.inputs, (5, 3, 2), TANH, **options)
    rng = np.random.default_rng(seed)
    flat = rng.normal(0, 0.4, architecture.sections.total).astype(np.float32)
    return architecture, flat


def named_inputs(layout, X, network):
    """Return each input's values by its name."""
    x = naive.inputs_of(*network, encoded(layout, X))[:, layout.shown_order]
    names = getattr(X, "columns", [f"x{j}" for j in range(X.shape[1])])
    return dict(zip(layout.input_names(list(names)), x.T, strict=True))
