"""The estimators as steps of a graph that skl2onnx builds."""

from functools import partial
from typing import Any

import numpy as np
from onnx import helper, numpy_helper
from skl2onnx import update_registered_converter, update_registered_parser
from skl2onnx._parse import sklearn_parsers_map
from skl2onnx.common.data_types import Int64TensorType, StringTensorType
from sklearn.base import ClassifierMixin, is_classifier
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import FeatureUnion, Pipeline

from .._estimators.wrappers import locate
from .._table.table import Table
from ._encoding import Columns
from ._graph import class_labels, outputs_of
from ._inputs import has_text_input
from ._tensors import DOUBLE, TEXT, Tensor, placeholder
from ._writer import ML_DOMAIN, OPSETS, Writer

#: Before this version, some operators took their axes in another way.
_OLDEST_OPSET = 13
_CLASSIFIER_OPTIONS = {
    "zipmap": [True, False, "columns"],
    "output_class_labels": [False, True],
    "nocl": [False],
}


def register(kind: type) -> None:
    """Tell skl2onnx how to convert the estimators of a class."""
    options = _CLASSIFIER_OPTIONS if issubclass(kind, ClassifierMixin) else None
    alias = f"SksparseDnn{kind.__name__}"
    update_registered_converter(
        kind, alias, _declare_outputs, _convert, options=options
    )


def _parse_composite(
    parse: Any, scope: Any, model: Any, inputs: Any, custom_parsers: Any = None
) -> Any:
    """Refuse a network whose ``transform`` is used, and parse as skl2onnx would."""
    if isinstance(model, Pipeline):
        transformers = model.steps[:-1]
    else:
        transformers = getattr(model, "transformers_", None) or model.transformer_list
    for _, transformer, *_ in transformers:
        if (found := locate(transformer)) and hasattr(found[1], "predict"):
            raise ValueError(
                f"{type(found[1]).__name__} converts to its predictions rather than "
                "to its transform, so it must be the last step of a Pipeline, and "
                "outside any FeatureUnion or ColumnTransformer."
            )
    return parse(scope, model, inputs, custom_parsers=custom_parsers)


# A converter isn't told whether its estimator transforms or predicts. These know.
for _composite in (Pipeline, FeatureUnion, ColumnTransformer):
    update_registered_parser(
        _composite, partial(_parse_composite, sklearn_parsers_map[_composite])
    )


def _declare_outputs(operator: Any) -> None:
    """Set the outputs' types. As in skl2onnx, a regressor's is always a matrix."""
    estimator = operator.raw_operator
    n_rows = operator.inputs[0].get_first_dimension()
    width = getattr(estimator, "n_outputs_", None) or len(estimator.components_)
    operator.outputs[-1].type.shape = [n_rows, width]
    if is_classifier(estimator):
        is_text = class_labels(estimator.classes_).dtype == TEXT
        is_multilabel = estimator._fitted_model().outputs.label_dtype is not None
        kind = StringTensorType if is_text else Int64TensorType
        operator.outputs[0].type = kind([n_rows, width] if is_multilabel else [n_rows])


def _convert(scope: Any, operator: Any, container: Any) -> None:
    if container.target_opset < _OLDEST_OPSET:
        raise ValueError(
            f"sksparse_dnn needs a target_opset of {_OLDEST_OPSET} or more."
        )
    model = operator.raw_operator._fitted_model()
    outputs = outputs_of(model, _columns(model.layout.table, operator.inputs))
    writer = Writer(partial(scope.get_unique_variable_name, "sksparse_dnn"))
    for variable, output in zip(operator.outputs, outputs, strict=True):
        tensor = output.tensor.reshape(-1, *variable.type.shape[1:])
        writer.write_as(tensor.astype(_dtype(variable)), variable.full_name)
    for proto in writer.initializers:
        values = numpy_helper.to_array(proto).ravel()
        container.add_initializer(proto.name, proto.data_type, proto.dims, values)
    # skl2onnx doesn't look for operators inside a loop.
    container.node_domain_version_pair_sets.add((ML_DOMAIN, OPSETS[ML_DOMAIN]))
    for node in writer.nodes:
        container.add_node(
            node.op_type,
            list(node.input),
            list(node.output),
            op_domain=node.domain,
            op_version=OPSETS[ML_DOMAIN] if node.domain else None,
            name=scope.get_unique_operator_name(node.op_type),
            **{each.name: helper.get_attribute_value(each) for each in node.attribute},
        )


def _dtype(variable: Any) -> np.dtype[Any]:
    kind = variable.type.to_onnx_type().tensor_type.elem_type
    return helper.tensor_dtype_to_np_dtype(kind)


def _columns(table: Table, variables: list[Any]) -> Columns:
    """Return the columns of X, given matrices that hold them side by side."""
    widths = [(*variable.type.shape, 1)[1] for variable in variables]
    if widths == [None]:
        widths = [table.n_columns]
    if None in widths or sum(widths) != table.n_columns:
        raise ValueError(
            f"The estimator was fitted on {table.n_columns} columns, but its inputs "
            f"have the widths {widths}."
        )
    given = [variable.raw_name for variable in variables]
    fitted = [] if table.feature_names is None else table.feature_names.tolist()
    if given != fitted and set(given) == set(fitted):
        raise ValueError("The columns must be in the order of those in fit.")
    matrices = [
        placeholder(variable.full_name, _dtype(variable)).reshape(-1, width)
        for variable, width in zip(variables, widths, strict=True)
    ]
    if len(matrices) == 1 and not has_text_input(table):
        return matrices[0].astype(DOUBLE)
    columns = [
        matrix.take(position, axis=1)
        for matrix, width in zip(matrices, widths, strict=True)
        for position in range(width)
    ]
    return [_cast(table, *pair) for pair in enumerate(columns)]


def _cast(table: Table, position: int, values: Tensor) -> Tensor:
    dtype = table.column_at(position).input_dtype
    if dtype == TEXT != values.dtype:
        raise TypeError(
            f"Column {position} holds text, so it needs a StringTensorType."
        )
    return values.astype(dtype)
