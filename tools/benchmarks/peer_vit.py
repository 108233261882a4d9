"""A DINOv2 model's deploy net in PyTorch, with the model's own weights."""

from typing import Any

import torch
from torch import nn
from torch.nn import functional

from benchmarks.peer_decoder import Tensor
from benchmarks.peer_net import LAST, PeerNet
from benchmarks.workloads import Array, Layer

_EPSILON = 1e-6


class PeerModel(PeerNet):
    """It runs in the type of its parameters, so `.bfloat16()` needs no autocast.

    Tokens are N×C×1×T, channels last, which makes N×T×C a free view of them.
    """

    def __init__(
        self, layers: list[Layer], outputs: list[str], decoder: str, weights: dict[str, list[Array]]
    ) -> None:
        self.weights = weights
        super().__init__(layers, outputs, decoder)
        del self.weights

    def _parameters_of_layers(self) -> Any:
        lists = {
            name: nn.ParameterList(map(torch.from_numpy, arrays))
            for name, arrays in self.weights.items()
        }
        return nn.ModuleDict(lists).to(memory_format=LAST).requires_grad_(False)

    def _run(self, layer: Layer, x: Tensor, *rest: Tensor) -> Any:
        name, options = layer["name"], layer.get("convolution_param", {})
        p = list(self.learned[name]) if name in self.learned else []
        window = {
            theirs: options.get(ours, [default])[0]
            for ours, theirs, default in (
                ("stride", "stride", 1),
                ("pad", "padding", 0),
                ("dilation", "dilation", 1),
            )
        }
        match layer["type"]:
            case "Convolution":
                return functional.conv2d(x, *p, groups=options.get("group", 1), **window)
            case "Deconvolution":
                return functional.conv_transpose2d(x, *p, groups=options.get("group", 1), **window)
            case "Concat":
                return torch.cat([x, *rest], 1)
            case "Interp":
                x = x.contiguous(memory_format=LAST)
                return functional.interpolate(x, rest[0].shape[2:], None, "bilinear", True)
            case "GatedFusion":
                gate = functional.conv2d(torch.cat([x, rest[0]], 1), *p).sigmoid()
                return torch.lerp(rest[0], x, gate), gate
            case "PositionEmbedding":
                positions = functional.interpolate(p[0], x.shape[2:], None, "bicubic", False)
                patches = _tokens(x + positions)
                return _blob(torch.cat([patches, p[1].expand(len(x), 1, -1)], 1))
            case "LayerNorm":
                return _normalised(x.permute(0, 2, 3, 1), p).permute(0, 3, 1, 2)
            case "SelfAttention":
                tokens = _tokens(x)
                expanded = functional.linear(_normalised(tokens, p), p[2], p[3])
                split = expanded.unflatten(2, (3, options["group"], -1)).permute(2, 0, 3, 1, 4)
                mixed = functional.scaled_dot_product_attention(*split.unbind())
                return _blob(tokens + functional.linear(mixed.transpose(1, 2).flatten(2), *p[4:]))
            case "FeedForward":
                tokens = _tokens(x)
                hidden = functional.gelu(functional.linear(_normalised(tokens, p), p[2], p[3]))
                return _blob(tokens + functional.linear(hidden, *p[4:]))
            case "TokenGrid":
                return _tokens(x)[:, :-1].unflatten(1, rest[0].shape[2:]).permute(0, 3, 1, 2)
        return super()._run(layer, x, *rest)


def _tokens(blob: Tensor) -> Tensor:
    return blob.flatten(2).transpose(1, 2)


def _blob(tokens: Tensor) -> Tensor:
    return tokens.unsqueeze(1).permute(0, 3, 1, 2)


def _normalised(tokens: Tensor, parameters: list[Tensor]) -> Tensor:
    return functional.layer_norm(tokens, tokens.shape[-1:], *parameters[:2], _EPSILON)
