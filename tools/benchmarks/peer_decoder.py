"""The locality-sensitive layers in PyTorch, written in two ways.

Both take channels-last scores, and region ids (N×H×W) at the output's size.
"""

from typing import Any

import torch
from torch.nn import functional

type Tensor = Any

TILE = 8


def _falloff(offset: Any, radius: int) -> Any:
    return 1 - abs(offset) / (2 * radius)


class Shifts:
    """A masked, shifted copy of the map for each place in the window."""

    @staticmethod
    def unpool(x: Tensor, ids: Tensor, size: int, stride: int) -> Tensor:
        radius, (count, height, width) = size // 2, ids.shape
        pad = radius // stride + 1
        x = functional.pad(x.permute(0, 2, 3, 1), (0, 0, pad, pad, pad, pad))
        anchors = functional.pad(ids[:, ::stride, ::stride], (pad,) * 4, value=-1)
        out = x.new_empty(count, height, width, x.shape[3])
        for row in range(stride):
            for column in range(stride):
                own = ids[:, row::stride, column::stride]
                _, h, w = own.shape
                total = 0
                for i in range(-pad, pad + 1):
                    for j in range(-pad, pad + 1):
                        dy, dx = row - i * stride, column - j * stride
                        if max(abs(dy), abs(dx)) > radius:
                            continue
                        at = slice(None), slice(pad + i, pad + i + h), slice(pad + j, pad + j + w)
                        weight = (anchors[at] == own) * _falloff(dy, radius) * _falloff(dx, radius)
                        total = total + weight[..., None] * x[at]
                out[:, row::stride, column::stride] = total
        return out.permute(0, 3, 1, 2)

    @staticmethod
    def average(x: Tensor, ids: Tensor, size: int) -> Tensor:
        radius, (_, height, width) = size // 2, ids.shape
        x = functional.pad(x.permute(0, 2, 3, 1), (0, 0, *(radius,) * 4))
        others = functional.pad(ids, (radius,) * 4, value=-1)
        total, count = x.new_zeros(()), x.new_zeros(())
        for i in range(size):
            for j in range(size):
                at = slice(None), slice(i, i + height), slice(j, j + width)
                same = (others[at] == ids).to(x.dtype)[..., None]
                total, count = torch.addcmul(total, same, x[at]), count + same
        return (total / count).permute(0, 3, 1, 2)


class Tiles:
    """For each 8×8 tile of the output, a dense matrix from the inputs around it."""

    @staticmethod
    def _apply(x: Tensor, ids: Tensor, size: int, stride: int, average: bool) -> Tensor:
        radius, (count, height, width) = size // 2, ids.shape
        rows, columns = -(-height // TILE), -(-width // TILE)
        before, hop = radius // stride, TILE // stride
        span = before + (TILE - 1 + radius) // stride + 1
        below, beside = ((n - 1) * hop + span - before for n in (rows, columns))
        margins = (before, beside - x.shape[3], before, below - x.shape[2])

        def patches(padded: Tensor) -> Tensor:
            return padded.unfold(1, span, hop).unfold(2, span, hop)

        values = patches(functional.pad(x.permute(0, 2, 3, 1), (0, 0, *margins)))
        values = values.permute(0, 1, 2, 4, 5, 3).reshape(count, rows, columns, span**2, -1)
        anchors = patches(functional.pad(ids[:, ::stride, ::stride], margins, value=-1))
        own = functional.pad(ids, (0, columns * TILE - width, 0, rows * TILE - height), value=-2)
        own = own.reshape(count, rows, TILE, columns, TILE).transpose(2, 3)

        outputs, inputs = (torch.arange(n, device=x.device) for n in (TILE, span))
        offsets = outputs[:, None] - (inputs - before) * stride
        line = (offsets.abs() <= radius) * (1.0 if average else _falloff(offsets, radius))
        same = own.flatten(3)[..., None] == anchors.flatten(3)[..., None, :]
        matrix = torch.where(same, torch.kron(line, line).to(x.dtype), 0)
        out = matrix @ values
        if average:
            out = out / matrix.sum(-1, keepdim=True).clamp(min=1)
        out = out.reshape(count, rows, columns, TILE, TILE, -1).transpose(2, 3)
        out = out.reshape(count, rows * TILE, columns * TILE, -1)[:, :height, :width]
        return out.permute(0, 3, 1, 2)

    @staticmethod
    def unpool(x: Tensor, ids: Tensor, size: int, stride: int) -> Tensor:
        return Tiles._apply(x, ids, size, stride, average=False)

    @staticmethod
    def average(x: Tensor, ids: Tensor, size: int) -> Tensor:
        return Tiles._apply(x, ids, size, 1, average=True)


DECODERS: dict[str, type[Shifts | Tiles]] = {"shifts": Shifts, "tiles": Tiles}
