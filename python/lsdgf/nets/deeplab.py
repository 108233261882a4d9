"""The geometry of DeepLab's VGG-16, and its first blocks as a net of their own."""

from typing import Any

from lsdgf.nets.builder import Builder
from lsdgf.training.recipes.shared import VggShape

POOL_STRIDES = (2, 2, 2, 1, 1)
DILATIONS = (1, 1, 1, 1, 2)


def blocks_net(stream: str, shape: VggShape, blocks: int) -> Any:
    """The NetParameter from a stream's picture to the pool of its block `blocks`."""
    net = Builder()
    net.add(stream, "Input", shape={"dim": [1, 3, 9, 9]})
    net.vgg(stream, shape, POOL_STRIDES, DILATIONS, blocks=range(1, blocks + 1))
    return net.finish(f"{stream}, up to pool{blocks}")
