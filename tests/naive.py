"""A network written out in NumPy, against which the kernels are tested."""

import numpy as np
from scipy import sparse
from scipy.special import expit

from sksparse_dnn._core.architecture import WIDE
from sksparse_dnn._core.equations.activations import ACTIVATIONS
from sksparse_dnn._core.rows import Block

RESPONSE = {"relu": lambda z: np.maximum(z, 0), "logistic": expit, "tanh": np.tanh}


def block_of(dense, lookups):
    """Return a block, given a matrix with a column for each row of the tables."""
    csr = sparse.csr_array(lookups)
    return Block(dense, csr.indptr.astype(np.int64), csr.indices, csr.data)


def lookups_of(inputs, block):
    """Return a block's lookups as a matrix with a column for each row of the tables."""
    shape = len(block.dense), inputs.table_starts[-1]
    arrays = block.values, block.indices, block.starts
    return sparse.csr_array(arrays, shape).toarray()


def inputs_of(architecture, flat, block):
    """Return the dense inputs, the narrow tables' values and the wide lookups."""
    inputs = architecture.inputs
    lookups = np.split(lookups_of(inputs, block), inputs.table_starts[1:], axis=1)
    stored = flat[architecture.sections.priors :]
    narrow = []
    wide = []
    for own, width in zip(lookups, inputs.table_widths, strict=False):
        if width == WIDE:
            wide.append(own)
        else:
            table, stored = np.split(stored, [own.shape[1] * width])
            narrow.append(own @ table.reshape(-1, width))
    return np.hstack([block.dense, *narrow, *wide])


def forward(architecture, flat, block, masks=None):
    """Return the output scores and each hidden layer's responses.

    The ``masks`` multiply the inputs, and then each hidden layer.
    """
    *hidden, output = architecture.unpack(flat)
    input_mask, *masks = masks or [1] * len(architecture.widths)
    x = inputs_of(architecture, flat, block) * input_mask
    if architecture.is_scaled:
        learned, prior = architecture.scales(flat)
        x = x * learned * prior
    response = RESPONSE[[*ACTIVATIONS][architecture.activation]]
    below = x
    responses = []
    for (weights, bias), mask in zip(hidden, masks, strict=True):
        if responses and architecture.concatenates:
            below = np.hstack([below, x])
        responses.append(response(below @ weights + bias))
        below = responses[-1] * mask
    return below @ output.weights + output.bias, responses
