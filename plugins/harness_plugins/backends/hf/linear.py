"""Linear layers through oneDNN, for float32 on a CPU with AVX-512.

torch gives such products to MKL, which uses AVX-512 only on Intel's processors, and lays the
weights out anew for each call. Without AVX-512, MKL is a tenth faster on all but a few tokens.
"""

from collections import Counter
from functools import partial
from typing import Any

import torch
from torch import Tensor
from transformers.pytorch_utils import Conv1D

SMALLEST = 2**16
"""For fewer weights, the call costs more than it saves."""


def speed_up(model: Any, *, rearrange: bool) -> None:
    """Route the model's large linear layers through oneDNN, for inference only.

    `rearrange` also stores the weights in oneDNN's layout, which is faster but unreadable.
    """
    if not is_worthwhile():
        return
    users = _users_of_each_weight(model)
    for layer in filter(_is_plain_and_large, model.modules()):
        # An output layer that is tied to the embeddings would be held twice.
        if rearrange and users[id(layer.weight)] == 1:
            weight = torch.ops.mkldnn._reorder_linear_weight(_weight_of(layer).contiguous())
            layer.weight = torch.nn.Parameter(torch.empty(0), requires_grad=False)
            layer.forward = partial(_product, weight, layer.bias)
        else:
            layer.forward = partial(_product_as_it_is, layer)


def is_worthwhile() -> bool:
    return (
        torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
    )


def _weight_of(layer: Any) -> Tensor:
    weight: Tensor = layer.weight.detach()
    return weight.T if isinstance(layer, Conv1D) else weight


def _product_as_it_is(layer: Any, input: Tensor) -> Tensor:
    """Look the weight up at each call, since an adapter may swap it."""
    return _product(_weight_of(layer), layer.bias, input)


def _product(weight: Tensor, bias: Tensor | None, input: Tensor) -> Tensor:
    if not input.numel():
        return input.new_empty(*input.shape[:-1], len(weight))
    output: Tensor = torch.ops.mkldnn._linear_pointwise.default(input, weight, bias, "none", [], "")
    return output


def _is_plain_and_large(layer: Any) -> bool:
    """Whether to replace the layer. Subclasses, such as quantised ones, compute otherwise."""
    return (
        type(layer).__name__ in ("Linear", "Conv1D", "FalconLinear")
        and isinstance(layer, torch.nn.Linear | Conv1D)
        and layer.weight.is_cpu
        and layer.weight.dtype == torch.float32
        and layer.weight.numel() >= SMALLEST
    )


def _users_of_each_weight(model: torch.nn.Module) -> Counter[int]:
    return Counter(id(weight) for _, weight in model.named_parameters(remove_duplicate=False))
