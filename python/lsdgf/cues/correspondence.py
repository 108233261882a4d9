"""STD2P's correspondence: which regions of other frames show each region of a target frame."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from lsdgf.cues.arrays import Bytes, Ids, resize_nearest
from lsdgf.cues.flow import optical_flow, pull, to_grey


def match_regions(rgb: Sequence[Bytes], regions: Sequence[Ids], target: int) -> list[Ids]:
    """For each frame of a sequence, the target's region that each pixel shows, or 0."""
    greys = [to_grey(picture) for picture in rgb]
    small = [resize_nearest(ids, *greys[0].shape) for ids in regions]
    maps = list(regions)
    for side in (range(target, len(rgb)), range(target, -1, -1)):
        last = small[target]
        for near, far in pairwise(side):
            warped = pull(last, optical_flow(greys[far], greys[near]))
            votes = np.zeros((int(regions[far].max()) + 1, int(regions[target].max()) + 1))
            np.add.at(votes, (small[far], warped), 1)
            table = votes.argmax(1).astype(np.uint16)
            maps[far], last = table[regions[far]], table[small[far]]
    return maps
