"""STD2P's three layers behind another layer, where the engine has its own layout."""

import numpy as np
from caffe_nets import build, inputs, layer
from hypothesis import given
from hypothesis import strategies as st

POOLS = {"AVE": np.mean, "MAX": np.max}


@given(
    st.tuples(st.integers(1, 4), st.integers(1, 41), st.integers(1, 6), st.integers(1, 6)),
    st.integers(1, 9),
    st.sampled_from([*POOLS]),
    st.sampled_from([*POOLS]),
)
def test_they_follow_the_posters_equations(shape, regions, spatial, temporal):
    random = np.random.default_rng([*shape, regions])
    scores = random.normal(size=shape).astype(np.float32)
    ids = random.integers(regions + 1, size=(shape[0], 1, *shape[2:]))
    unchanged, pool = "relu_param { negative_slope: 1 }", "pooling_param {{ pool: {} }}".format
    net = build(
        "force_backward: true\n"
        + inputs(scores=shape, ids=ids.shape, target=ids[:1].shape)
        + layer("before", "ReLU", "scores", unchanged)
        + layer("space", "RegionPooling", "before ids", f"top: 'counts' {pool(spatial)}")
        + layer("time", "TemporalPooling", "space counts", pool(temporal))
        + layer("pixels", "RegionToPixel", "time target")
        + layer("out", "ReLU", "pixels", unchanged)
    )
    out = net.forward(scores=scores, ids=ids, target=ids[:1])["out"]
    expected = np.zeros_like(out)
    for region in np.unique(ids[0][ids[0] > 0]):
        masks = ids[:, 0] == region
        seen = [POOLS[spatial](x[:, m], 1) for x, m in zip(scores, masks, strict=True) if m.any()]
        expected[0][:, masks[0]] = POOLS[temporal](seen, 0)[:, None]
    np.testing.assert_allclose(out, expected, atol=1e-5)

    # Each output is a weighted sum of scores, so the true gradient is the transpose.
    weights = random.normal(size=out.shape).astype(np.float32)
    gradient = net.backward(out=weights)["scores"]
    np.testing.assert_allclose((gradient * scores).sum(), (weights * expected).sum(), atol=1e-3)
