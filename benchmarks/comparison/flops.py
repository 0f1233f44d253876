"""The arithmetic that a model does, counted from the operations that it runs."""

import math
from typing import Any

import numpy as np
from tensorflow.python.framework import op_callbacks
from tensorflow.python.util.compat import as_str

LENGTH = 50  # tokens on each side


def forward_flops(model: Any) -> int:
    """Multiplications and additions in the matrix products of one pair's forward pass."""
    products: list[int] = []

    def count(kind: Any, inputs: Any, attributes: tuple, outputs: Any, *_: Any, **__: Any) -> None:
        named = dict(zip(attributes[::2], attributes[1::2], strict=True))
        if terms := _terms(as_str(kind), inputs, named):
            products.append(terms * math.prod(outputs[0].shape))

    tokens = np.full((1, LENGTH), model.config.vocab_size - 1, "int32")
    op_callbacks.add_op_callback(count)
    try:
        model((tokens, tokens))
    finally:
        op_callbacks.remove_op_callback(count)
    return 2 * sum(products)


def _terms(kind: str, inputs: Any, attributes: dict[str, Any]) -> int:
    """How many products are summed into each of an operation's outputs."""
    if kind == "MatMul" or kind.startswith("BatchMatMul"):
        transposed = attributes.get("transpose_a") or attributes.get("adj_x")
        return inputs[0].shape[-2 if transposed else -1]
    if kind == "Conv2D":
        return math.prod(inputs[1].shape[:-1])
    if kind == "Einsum":
        operands, result = as_str(attributes["equation"]).split("->")
        axes = zip(operands.replace(",", ""), [n for x in inputs for n in x.shape], strict=True)
        return math.prod(size for axis, size in dict(axes).items() if axis not in result)
    return 0
