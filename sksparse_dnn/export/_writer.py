"""Writing tensors out as ONNX's nodes and initializers."""

from collections.abc import Callable, Iterable
from itertools import count
from typing import Any

import numpy as np
from onnx import (
    GraphProto,
    ModelProto,
    NodeProto,
    TensorProto,
    ValueInfoProto,
    helper,
    numpy_helper,
)

from .._version import __version__
from ._graph import Output
from ._inputs import Input, unused_name
from ._tensors import CONSTANT, INPUT, Tensor

ML_DOMAIN = "ai.onnx.ml"
#: The first versions that match patterns in text, and that look up integers.
OPSETS = {"": 20, ML_DOMAIN: 2}


class Writer:
    """Collects what some tensors need, in the order in which it is computed."""

    def __init__(self, new_name: Callable[[], str]) -> None:
        self.nodes: list[NodeProto] = []
        self.initializers: list[TensorProto] = []
        self._new_name = new_name
        self._names: dict[Any, str] = {}

    def write_as(self, tensor: Tensor, name: str) -> None:
        """Write a tensor under a name that is given."""
        written = self._write(tensor)
        self.nodes.append(helper.make_node("Identity", [written], [name]))

    def _write(self, tensor: Tensor) -> str:
        if tensor.operator == INPUT:
            return tensor.attributes["name"]
        if tensor.operator == CONSTANT:
            return self._write_constant(tensor.attributes["value"])
        if tensor not in self._names:
            operands = [self._write(operand) for operand in tensor.operands]
            attributes = {k: self._attribute(v) for k, v in tensor.attributes.items()}
            name = self._names[tensor] = self._new_name()
            domain = ML_DOMAIN if tensor.operator == "LabelEncoder" else None
            # These have a second result, which must have a name too.
            has_two = tensor.operator in ("TopK", "StringSplit")
            names = [name, self._new_name()] if has_two else [name]
            self.nodes.append(
                helper.make_node(
                    tensor.operator, operands, names, domain=domain, **attributes
                )
            )
        return self._names[tensor]

    def _write_constant(self, array: Any) -> str:
        proto = numpy_helper.from_array(array)
        if (key := proto.SerializeToString()) not in self._names:
            proto.name = self._names[key] = self._new_name()
            self.initializers.append(proto)
        return self._names[key]

    def _attribute(self, value: Any) -> Any:
        match value:
            case np.dtype():
                return helper.np_dtype_to_tensor_dtype(value)
            case (Tensor() as block, Tensor() as result):
                return self._loop_body(block, result)
        return value

    def _loop_body(self, block: Tensor, result: Tensor) -> GraphProto:
        """Return a graph of all that ``result`` needs and that isn't written yet."""
        n_outer = len(self.nodes)
        self._names[block] = self._new_name()
        given = _declared(self._names[block], block.dtype, [None])
        returned = _declared(self._write(result), result.dtype, [None, None])
        inner = self.nodes[n_outer:]
        del self.nodes[n_outer:]
        return helper.make_graph(inner, "block", [given], [returned])


def write_model(
    name: str, inputs: list[Input], outputs: list[Output], metadata: dict[str, str]
) -> ModelProto:
    """Return a whole model. Outputs are renamed if they clash with an input."""
    taken = {each.name for each in inputs}
    writer = Writer(_numbering(taken))
    declared = []
    for output in outputs:
        own = unused_name(output.name, taken)
        writer.write_as(output.tensor, own)
        declared.append(_declared(own, output.tensor.dtype, ["rows", *output.shape]))
    given = [_declared(x.name, x.dtype, ["rows", *x.shape]) for x in inputs]
    model = helper.make_model_gen_version(
        helper.make_graph(writer.nodes, name, given, declared, writer.initializers),
        opset_imports=[helper.make_opsetid(*opset) for opset in OPSETS.items()],
        producer_name="sksparse_dnn",
        producer_version=__version__,
    )
    helper.set_model_props(model, metadata)
    return model


def _numbering(taken: set[str]) -> Callable[[], str]:
    return (name for n in count() if (name := f"t{n}") not in taken).__next__


def _declared(name: str, dtype: Any, shape: Iterable[Any]) -> ValueInfoProto:
    kind = helper.np_dtype_to_tensor_dtype(dtype)
    return helper.make_tensor_value_info(name, kind, [*shape])
