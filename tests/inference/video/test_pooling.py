from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import softmax

from lsdgf.cues.correspondence import Linker, match_regions
from lsdgf.cues.regions import regions
from lsdgf.inference.pooling import Pooler
from lsdgf.inference.video.pooling import VideoPooling, View
from lsdgf.nets.pooling import Pooling


def pooling_of(settings):
    return VideoPooling(SimpleNamespace(card=SimpleNamespace(pooling=settings)))


@pytest.mark.parametrize(("spatial", "temporal"), list(product(["average", "max"], repeat=2)))
def test_pooling_tables_equals_the_layers_on_whole_maps(shots, spatial, temporal):
    rgb = [shot.rgb for shot in shots]
    ids = [regions(shot.rgb, shot.depth / np.float32(1000), shot.camera) for shot in shots]
    maps = np.random.default_rng(0).normal(-1, 3, (len(shots), 4, 48, 64)).astype(np.float32)
    pooling, linker = pooling_of(Pooling(spatial=spatial, temporal=temporal)), Linker()
    views = [
        View(linker.add(picture, own), pooling.reduce(scores, own))
        for picture, own, scores in zip(rgb, ids, maps, strict=True)
    ]
    layers = Pooler(spatial, temporal)
    values, counts = layers.regions(maps, np.stack(match_regions(rgb, ids, 3)))
    pooled = pooling.pool(views, 3)
    assert np.allclose(pooled.probabilities, softmax(layers.views(values, counts), 0), atol=1e-5)
    assert np.array_equal(pooled.views, np.count_nonzero(counts, axis=0))


def test_a_region_too_thin_for_the_nets_maps_takes_the_value_under_it():
    ids = np.ones((16, 16), np.uint16)
    ids[8, 12], ids[0, 0] = 2, 3
    maps = np.arange(16, dtype=np.float32).reshape(1, 4, 4)
    assert pooling_of(None).reduce(maps, ids).values.tolist() == [[7.5, 11, 0]]
