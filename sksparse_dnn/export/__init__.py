"""Exporting a fitted model to ONNX. Writing a graph needs the ``onnx`` extra."""

from ._api import onnx_inputs, register_converters, to_onnx

__all__ = ["onnx_inputs", "register_converters", "to_onnx"]
