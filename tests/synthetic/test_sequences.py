import numpy as np
import pytest

from lsdgf.cues.flow import pull
from lsdgf.errors import InputError
from lsdgf.frames.images import read_values
from lsdgf.frames.sequence import FrameSequence
from lsdgf.synthetic import film, true_flow, write_sequence


def test_a_seed_gives_one_film():
    first, again, other = (next(film(3, (64, 48), seed)) for seed in (1, 1, 2))
    assert np.array_equal(first.rgb, again.rgb)
    assert np.array_equal(first.depth, again.depth)
    assert not np.array_equal(first.rgb, other.rgb)


@pytest.mark.parametrize("seed", range(3))
def test_the_true_flow_leads_to_the_same_point_of_the_room(seed):
    first, *_, last = film(9, seed=seed)
    flow, visible = true_flow(first, last)
    assert 0.5 < visible.mean() < 1
    assert np.abs(flow[visible]).mean() > 1
    miss = np.linalg.norm(pull(last.view.points, flow) - first.view.points, axis=2)
    pixel = first.view.depth / first.camera.fx
    assert np.median((miss / pixel)[visible]) < 0.7
    assert np.mean((pull(last.view.label, flow) == first.view.label)[visible]) > 0.999


def test_each_object_has_one_class():
    pairs = {
        pair
        for shot in film(5, (64, 48))
        for pair in zip(shot.view.objects.flat, shot.view.label.flat, strict=True)
    }
    assert len(pairs) == len(dict(pairs)) > 3


def test_a_written_sequence_opens_and_is_not_overwritten(tmp_path):
    write_sequence(tmp_path, 3, (64, 48), seed=4)
    sequence = FrameSequence.open(tmp_path / "rgb", tmp_path / "depth")
    assert sequence.names == ["0000", "0001", "0002"]
    last = list(film(3, (64, 48), seed=4))[-1]
    assert np.array_equal(read_values(sequence.files("0002")[1], "depth"), last.depth)
    with pytest.raises(InputError, match="not empty"):
        write_sequence(tmp_path, 3)
