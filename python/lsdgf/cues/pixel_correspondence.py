"""The STD2P poster's baseline: single pixels followed along the flow, with no regions."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from lsdgf.cues.arrays import Bytes, Floats, resize_nearest
from lsdgf.cues.flow import NOWHERE, chain, enlarge, find_motion, pull, returns, to_grey


def match_pixels(rgb: Sequence[Bytes], target: int) -> list[NDArray[np.int32]]:
    """For each frame, the target's pixel that each pixel shows, or 0.

    The target's pixels are numbered from 1, row by row, so each is a region of its own to the
    pooling layers. A pixel is lost at the first step at which the two flows disagree about it.
    """
    height, width = rgb[target].shape[:2]
    greys = [to_grey(picture) for picture in rgb]
    numbers = np.arange(1, height * width + 1, dtype=np.int32).reshape(height, width)
    maps = [np.zeros_like(numbers) for _ in rgb]
    maps[target] = numbers
    for side in (range(target, len(rgb)), range(target, -1, -1)):
        home: Floats = np.zeros((height, width, 2), np.float32)
        for near, far in pairwise(side):
            if not (motion := find_motion(greys[near], greys[far])):
                break
            home = chain(enlarge(motion.backward, height, width), home)
            home[~resize_nearest(returns(motion.backward, motion.forward), height, width)] = NOWHERE
            maps[far] = pull(numbers, home)
    return maps
