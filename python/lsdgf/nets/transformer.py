"""The frozen DINOv2 in NetSpec."""

from typing import Any

from lsdgf.nets.blobs import Blob
from lsdgf.nets.builder import Builder
from lsdgf.nets.front_end import FROZEN, PATCH, FrontEnd
from lsdgf.nets.weights import Weights

FEATURES = "features"


def add_front_end(net: Builder, front_end: FrontEnd) -> Any:
    """From `rgb`, of PATCH·k+1 pixels a side, to `features`, of k+1."""
    channels = front_end.dimensions.channels
    patches = net.convolution(f"{FROZEN}patches", net.spec.rgb, channels, PATCH + 1, stride=PATCH)
    return add_blocks(net, front_end, patches)


def add_blocks(net: Builder, front_end: FrontEnd, patches: Any) -> Any:
    channels, heads, _ = front_end.dimensions
    tokens, grids = net.add(f"{FROZEN}tokens", "PositionEmbedding", patches), []
    for block in range(1, front_end.blocks[-1] + 1):
        tokens = net.add(
            f"{FROZEN}attention{block}",
            "SelfAttention",
            tokens,
            convolution_param={"group": heads},
            in_place=block - 1 not in front_end.blocks,  # Caffe refuses that after a fork.
        )
        hidden = {"num_output": 4 * channels}
        tokens = net.add(
            f"{FROZEN}mlp{block}", "FeedForward", tokens, convolution_param=hidden, in_place=True
        )
        if block in front_end.blocks:
            normal = net.add(f"norm{block}", "LayerNorm", tokens)
            grids.append(net.add(f"{FROZEN}grid{block}", "TokenGrid", normal, patches))
    return net.add(FEATURES, "Concat", *grids)


def norm_weights(front_end: FrontEnd, gains: Blob, offsets: Blob) -> Weights:
    """The layers that end the front end, from a gain and an offset for each feature.

    They stand in for DINOv2's own last normalisation, which fits only its last block.
    """
    rows = (values.reshape(len(front_end.blocks), -1) for values in (gains, offsets))
    return {f"norm{block}": pair for block, *pair in zip(front_end.blocks, *rows, strict=True)}


def front_end_net(front_end: FrontEnd) -> Any:
    """The NetParameter of the front end alone."""
    net = Builder()
    net.add("rgb", "Input", shape={"dim": [1, 3, PATCH + 1, PATCH + 1]})
    add_front_end(net, front_end)
    return net.finish(front_end.source)
