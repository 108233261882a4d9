from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from lsdgf.errors import InputError
from lsdgf.frames.sequence import FrameSequence, _nearest, check_sizes
from lsdgf.frames.sequence_options import options_for


def touch(folder, colours, depths, rgb="rgb"):
    for kind, names in ((rgb, colours), ("depth", depths)):
        (folder / kind).mkdir()
        for name in names:
            (folder / kind / f"{name}.png").touch()
    return folder / rgb, folder / "depth"


def pairs(sequence):
    return [tuple(path.stem for path in sequence.files(name)) for name in sequence.names]


@pytest.mark.parametrize(
    "names", [["1", "2", "10"], ["7.25", "7.5", "10.125"], ["2-900", "10-100"], ["only"]]
)
def test_equal_names_are_paired_in_order(tmp_path, names):
    assert pairs(FrameSequence.open(*touch(tmp_path, names, names))) == [(n, n) for n in names]


@pytest.mark.parametrize(
    "spell",
    [
        lambda n, ms: f"{1305031102 + ms / 1000:.6f}",
        lambda n, ms: f"{n:07d}-{ms * 1000:012d}",
        lambda n, ms: f"{1305031102000 + ms}",
        lambda n, ms: f"{(1305031102000 + ms) * 10**6}",
    ],
)
def test_names_that_differ_are_paired_by_time(tmp_path, spell):
    colours = [spell(n, ms) for n, ms in enumerate([940, 973, 1006, 1040])]
    depths = [spell(n, ms) for n, ms in enumerate([900, 935, 969, 1035])]  # One was dropped.
    sequence = FrameSequence.open(*touch(tmp_path, colours, depths))
    assert pairs(sequence) == list(zip(colours, [depths[n] for n in (1, 2, 3, 3)], strict=True))


@pytest.mark.parametrize(
    ("colours", "depths", "named"),
    [
        (["1", "2", "3"], ["1", "3"], "'2'"),
        (["1", "3"], ["1", "2", "3"], "'2'"),
        (["0001"], ["0002"], "'0001'"),
        (["1.00", "1.03", "1.06"], ["1.00", "1.06"], "'1.03'"),
        (["1.00", "1.10", "1.20"], ["1.01", "1.21"], "'1.10'.*--max-gap"),
    ],
)
def test_a_frame_without_a_partner_is_refused_by_name(tmp_path, colours, depths, named):
    with pytest.raises(InputError, match=named):
        FrameSequence.open(*touch(tmp_path, colours, depths))


def test_a_longer_gap_can_be_allowed(tmp_path):
    folders = touch(tmp_path, ["1.00"], ["1.20"])
    assert pairs(FrameSequence.open(*folders, max_gap=0.2)) == [("1.00", "1.20")]
    with pytest.raises(InputError, match="--max-gap"):
        FrameSequence.open(*folders, max_gap=float("nan"))


@given(*[st.lists(st.integers(0, 300), min_size=1, max_size=12)] * 2)
def test_each_colour_frame_takes_the_nearest_depth(colours, depths):
    colours, depths = ({str(n): t for n, t in enumerate(times)} for times in (colours, depths))
    partners = _nearest(colours, depths, 300, Path())
    assert [colours[name] for name in partners] == sorted(colours.values())
    for name, partner in partners.items():
        gaps = {stem: abs(time - colours[name]) for stem, time in depths.items()}
        assert gaps[partner] == min(gaps.values())


def write_lists(folder, colours):
    folders = touch(folder, ["a", "b c"], ["x", "y"])
    (folder / "rgb.txt").write_text(colours, encoding="utf-8", newline="")
    (folder / "depth.txt").write_text("5.01 depth/y.png\n5.04 depth/x.png\n")
    return folders


@pytest.mark.parametrize(
    "text",
    [
        "# color images\n# timestamp filename\n5.0 rgb/b c.png\n5.033 rgb/a.png\n",
        "\ufeff5.033\trgb\\a.png\r\n\r\n5.0\trgb\\b c.png  \r\n",
        'timestamp,filename\n5.0,"rgb/b c.png"\n5.033,./rgb/a.png,\n',
        "#timestamp filename\n5 rgb/b c.png # the first\n5.033e0 rgb/a.png",
    ],
)
def test_lists_give_order_and_partners(tmp_path, text):
    folders = write_lists(tmp_path, text)
    for given_paths in (folders, (tmp_path / "rgb.txt", tmp_path / "depth.txt")):
        assert pairs(FrameSequence.open(*given_paths)) == [("b c", "y"), ("a", "x")]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "no frames"),
        ("5 rgb/a.png\nrgb/b c.png\n", "line 2.*not a time"),
        ("5 rgb/a.png\n1e999 rgb/b c.png\n", "line 2.*not a time"),
        ("5,033 rgb/a.png\n", "line 1.*not a time"),
        ("#N/A,rgb/a.png\n", "line 1.*not a time"),
        ("5 rgb/a.png\n5.1 rgb/a.png\n", "line 2.*twice"),
        ("5 rgb/a.png\n5.1 rgb/gone.png\n", "line 2.*gone.png"),
        ("5 rgb/a.png\n", "no time for 'b c'"),
    ],
)
def test_a_bad_list_is_refused(tmp_path, text, words):
    with pytest.raises(InputError, match=words):
        FrameSequence.open(*write_lists(tmp_path, text))


def test_what_is_not_a_sequence_is_refused(tmp_path):
    rgb, depth = touch(tmp_path, ["1"], ["1"])
    with pytest.raises(InputError, match="not a sequence"):
        FrameSequence.open(rgb / "1.png", depth / "1.png")
    with pytest.raises(InputError, match="no such file"):
        FrameSequence.open(rgb, tmp_path / "gone")


def test_the_frame_of_the_rarer_size_is_named(tmp_path):
    files = [tmp_path / f"{n}.png" for n in range(4)]
    for path, size in zip(files, [(32, 24), (64, 48), (64, 48)], strict=False):
        Image.new("RGB", size).save(path)
    files[3].write_text("cut off")
    check_sizes(files[1:])
    with pytest.raises(InputError, match=r"0\.png: the frame is 32x24, but .*1\.png is 64x48"):
        check_sizes(files)


def options(folders, camera=None, depth_scale=None):
    sequence = FrameSequence.open(*folders)
    frames = {name: sequence.files(name) for name in sequence.names}
    return options_for(*folders, frames, camera, depth_scale, None)


def test_sun3d_gives_its_own_camera_and_unit(tmp_path):
    folders = touch(tmp_path, ["0000001-000000000000"], ["0000001-000000000400"], rgb="image")
    (tmp_path / "intrinsics.txt").write_text("570.3 0 320\n0 570.3 240\n0 0 1\n")
    found, stated = options(folders), options(folders, "500,500,320,240", 1000)
    assert (found.calibration.camera.fx, found.scale) == (570.3, "sun")
    assert (stated.calibration.camera.fx, stated.scale) == (500, 1000)


def test_tums_unit_is_not_taken_for_millimetres(tmp_path):
    folders = touch(tmp_path, ["1.00"], ["1.01"])
    wall = np.full((48, 64), 1500, np.uint16)
    Image.fromarray(wall).save(folders[1] / "1.01.png")
    assert options(folders).scale is None
    Image.fromarray(5 * wall).save(folders[1] / "1.01.png")
    assert options(folders, depth_scale=5000).scale == 5000
    with pytest.raises(InputError, match=r"1\.01\.png.*--depth-scale 5000"):
        options(folders)
