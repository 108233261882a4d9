"""Our prototxts as a PyTorch module, layer for layer, channels last."""

from typing import Any

import torch
from torch import nn
from torch.nn import functional

from benchmarks.peer_decoder import DECODERS, Tensor
from benchmarks.workloads import CLASSES, Layer, parameter

LAST = torch.channels_last


def _module(layer: Layer, channels: int) -> Any:
    """The module of a layer with parameters, holding the same values as ours."""
    if layer["type"] == "GatedFusion":
        module = nn.Conv2d(2 * channels, channels, 1, device="meta")
    else:
        options = layer["convolution_param"]
        module = (nn.Conv2d if layer["type"] == "Convolution" else nn.ConvTranspose2d)(
            channels,
            options["num_output"],
            options["kernel_size"][0],
            padding=options.get("pad", [0])[0],
            dilation=options.get("dilation", [1])[0],
            bias=options.get("bias_term", True),
            device="meta",
        )
    for index, (name, value) in enumerate(list(module.named_parameters())):
        values = torch.from_numpy(parameter(layer["name"], index, tuple(value.shape)))
        setattr(module, name, nn.Parameter(values))
    return module.to(memory_format=LAST)


def _ids(affinity: Tensor, height: int) -> Tensor:
    step = (affinity.shape[2] - 1) // (height - 1)
    return affinity[:, 0, ::step, ::step]


def _eltwise(options: dict[str, Any], x: Tensor, *rest: Tensor) -> Tensor:
    if options.get("operation") == "PROD":
        return x * rest[0]
    first, *others = options.get("coeff") or [1] * (1 + len(rest))
    total = x if first == 1 else first * x
    for coefficient, other in zip(others, rest, strict=True):
        total = total.add(other, alpha=coefficient)
    return total


class PeerNet(nn.Module):  # type: ignore[misc]
    def __init__(self, layers: list[Layer], outputs: list[str], decoder: str) -> None:
        super().__init__()
        self.outputs, self.decoder = outputs, DECODERS[decoder]
        self.layers = [layer for layer in layers if layer["type"] not in ("Input", "Python")]
        self.learned = self._parameters_of_layers()
        last_use = {name: i for i, layer in enumerate(self.layers) for name in layer["bottom"]}
        self.finished = [
            [name for name in layer["bottom"] if last_use[name] == i and name not in outputs]
            for i, layer in enumerate(self.layers)
        ]

    def _parameters_of_layers(self) -> Any:
        learned = nn.ModuleDict()
        channels = {"rgb": 3, "hha": 3}
        for layer in self.layers:
            width = channels.get(layer["bottom"][0], CLASSES)
            if layer["type"] in ("Convolution", "Deconvolution", "GatedFusion"):
                learned[layer["name"]] = module = _module(layer, width)
                width = module.out_channels
            channels[layer["top"][0]] = width
        return learned

    def forward(self, inputs: dict[str, Tensor]) -> list[Tensor]:
        blobs = dict(inputs)
        for layer, finished in zip(self.layers, self.finished, strict=True):
            tops = self._run(layer, *[blobs[name] for name in layer["bottom"]])
            for name in finished:
                del blobs[name]
            for index, name in enumerate(layer["top"]):
                blobs[name] = tops[index] if isinstance(tops, tuple) else tops
        return [blobs[name] for name in self.outputs]

    def _run(self, layer: Layer, x: Tensor, *rest: Tensor) -> Any:
        window = layer.get("pooling_param", {})
        size, stride = window.get("kernel_size"), window.get("stride", 1)
        match layer["type"]:
            case "Convolution" | "Deconvolution":
                return self.learned[layer["name"]](x)
            case "ReLU":
                return functional.relu(x, inplace=layer["top"] == layer["bottom"])
            case "Dropout":
                return functional.dropout(x, layer["dropout_param"]["dropout_ratio"], self.training)
            case "Pooling":
                return functional.max_pool2d(x, size, stride, window["pad"], ceil_mode=True)
            case "Eltwise":
                return _eltwise(layer.get("eltwise_param", {}), x, *rest)
            case "LSUnpooling":
                ids = _ids(rest[0], (x.shape[2] - 1) * stride + 1)
                return self.decoder.unpool(x, ids, size, stride)
            case "LSAvePooling":
                return self.decoder.average(x, _ids(rest[0], x.shape[2]), size)
            case "Interp":
                x = x.float().contiguous(memory_format=LAST)
                return functional.interpolate(x, rest[0].shape[2:], None, "bilinear", True)
            case "Softmax":
                return x.permute(0, 2, 3, 1).softmax(3).permute(0, 3, 1, 2)
            case "GatedFusion":
                gate = self.learned[layer["name"]](torch.cat([x, rest[0]], 1)).float().sigmoid()
                return torch.lerp(rest[0], x, gate), gate
            case "Log":
                return (x + layer["log_param"]["shift"]).log()
            case "SoftmaxWithLoss":
                scores, labels = x.permute(0, 2, 3, 1).flatten(0, 2), rest[0].flatten().long()
                ignored = layer["loss_param"]["ignore_label"]
                return functional.cross_entropy(
                    scores, labels, ignore_index=ignored, reduction="sum"
                )
        raise ValueError(f"no PyTorch version of {layer['type']}")
