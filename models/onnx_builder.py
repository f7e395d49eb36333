"""Writes an ONNX graph as ordinary expressions: `graph.Relu(graph.MatMul(x, weights))`."""

from collections.abc import Callable
from itertools import count
from typing import Any

import numpy as np
import onnx
from numpy.typing import DTypeLike
from onnx import helper, numpy_helper

from models.batch import Array

_OPSET = 18
_MICROSOFT = {"BiasGelu", "MatMulIntegerToFloat", "MultiHeadAttention"}


def element_type(kind: DTypeLike) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(kind))


def quantise(values: Array, axis: int | None, top: int = 127) -> tuple[Array, Array]:
    """Whole numbers within `top`, and the scales, taken along `axis`, that turn them back into `values`."""
    scales = (np.maximum(np.abs(values).max(axis, keepdims=True), 1e-12) / top).astype(np.float32)
    return np.round(values / scales).astype(np.int8), scales


class GraphBuilder:
    """Any attribute with a capital is an operator. Its arguments are earlier results, or constants."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._numbers = count()

    def input(self, name: str, kind: DTypeLike, *shape: int | str) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, element_type(kind), shape))
        return name

    def constant(self, value: Any, name: str | None = None) -> str:
        """Python's floats become float32; anything else keeps the type that NumPy gives it."""
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        self._constants.append(numpy_helper.from_array(array, name or f"c{next(self._numbers)}"))
        return self._constants[-1].name

    def cast(self, value: str, kind: DTypeLike) -> str:
        return self.Cast(value, to=element_type(kind))

    def columns(self, value: str, start: int, stop: int) -> str:
        return self.Slice(value, [start], [stop], [-1])

    def __getattr__(self, operator: str) -> Callable[..., str]:
        if not operator[0].isupper():
            raise AttributeError(operator)

        def add(*arguments: Any, **attributes: Any) -> str:
            inputs = [given if isinstance(given, str) else self.constant(given) for given in arguments]
            output = f"{operator}{next(self._numbers)}"
            domain = "com.microsoft" if operator in _MICROSOFT else None
            self._nodes.append(helper.make_node(operator, inputs, [output], output, domain=domain, **attributes))
            return output

        return add

    def model(self, output: str) -> onnx.ModelProto:
        result = helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, None)
        graph = helper.make_graph(self._nodes, "tamiz", self._inputs, [result], self._constants)
        opsets = [helper.make_opsetid("", _OPSET), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9)
