"""NYU-Depth v2's raw dump, and the Kinect's calibration."""

from functools import cache

import cv2
import numpy as np
import pytest
from frame_files import load, refusal, room
from hypothesis import given, settings
from hypothesis import strategies as st
from official_files import write_nyu

from lsdgf.camera import NYUV2
from lsdgf.frames.official import kinect
from lsdgf.frames.official.nyu_raw import RawDump, read_raw
from lsdgf.frames.options import DepthOptions

START = 1315165413
OPTIONS = DepthOptions("nyuv2", 1)


def units_of(metres):
    return np.rint(1092.5 - 351.3 / np.broadcast_to(metres, (480, 640))).astype(np.uint16)


def name_at(kind, seconds):
    suffix = {"r": "ppm", "d": "pgm", "a": "dump"}[kind]
    return f"{kind}-{START + seconds:f}-{int((9 - seconds) * 1e6)}.{suffix}"


def write_colour(folder, seconds, rgb):
    folder.mkdir(parents=True, exist_ok=True)
    (path := folder / name_at("r", seconds)).write_bytes(b"P6 640 480 255\n" + rgb.tobytes())
    return path


def write_depth(folder, seconds, units, order="<u2"):
    path = folder / name_at("d", seconds)
    path.write_bytes(b"P5 640 480 65535\n" + units.astype(order).tobytes())
    return path


@cache
def scene():
    rgb, millimetres, label = room(160, 120)
    large = (each.repeat(4, 0).repeat(4, 1) for each in (rgb, millimetres, label))
    return next(large), next(large).astype(np.float32) / 1000, next(large)


def extent(mask):
    """The first and last row and column that are mostly set, along the middle of each side."""
    rows = np.flatnonzero(mask[:, 200:440].mean(1) > 0.3)
    columns = np.flatnonzero(mask[150:330].mean(0) > 0.3)
    return np.array([rows[0], rows[-1], columns[0], columns[-1]])


def test_depth_covers_what_it_does_in_a_frame_that_the_toolbox_registered(real_data):
    theirs = load(real_data / "hha-reference/depth_raw.png")
    units = units_of(np.median(theirs[theirs > 0]) / 10_000)
    units[:, -8:] = kinect.NO_READING  # The sensor never reads these columns.
    assert np.abs(extent(kinect.register_depth(units) > 0) - extent(theirs > 0)).max() <= 3


def test_colour_gets_the_white_border_of_the_labelled_frames(real_data):
    theirs = load(real_data / "nyuv2/rgb/0003.jpg").min(2) < 235
    ours = kinect.undistort_colour(np.zeros((480, 640, 3), np.uint8)).min(2) < 235
    assert np.abs(extent(ours) - extent(theirs)).max() <= 1


RED = (99, 0, 0)


@settings(max_examples=8)
@given(st.floats(-0.4, 0.4), st.floats(-0.3, 0.3), st.floats(0.8, 3))
def test_a_near_spot_lands_where_the_colour_camera_sees_it(across, down, distance):
    """OpenCV's own projection, through both lenses, says where the raw pictures have the spot."""

    def draw(picture, point, camera, distortion, value):
        matrix = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])
        still = np.zeros(3)
        pixel = cv2.projectPoints(point[None], still, still, matrix, np.array(distortion))[0]
        rows, columns = np.indices(picture.shape[:2])
        x, y = pixel.ravel()
        picture[np.hypot(columns - x, rows - y) < 7] = value
        return picture

    point = np.array([across, down, 1]) * distance
    in_colour = kinect.ROTATION @ point + kinect.TRANSLATION
    near = int(units_of(distance)[0, 0])
    units = draw(units_of(8.0), point, kinect.DEPTH_CAMERA, kinect.DEPTH_DISTORTION, near)
    rgb = draw(np.zeros((480, 640, 3), np.uint8), in_colour, NYUV2, kinect.COLOUR_DISTORTION, RED)

    metres, straight = kinect.register_depth(units), kinect.undistort_colour(rgb)
    spot = np.isclose(metres, distance, rtol=0.01)
    seen = (straight[..., 0] > 50) & (straight[..., 1] == 0)
    assert np.abs(np.argwhere(spot).mean(0) - np.argwhere(seen).mean(0)).max() < 1
    assert len(np.unique(metres)) == 3  # holes, the spot and the wall, with nothing between


def test_units_are_swapped_and_converted(tmp_path):
    units = np.full((480, 640), 900)
    units[:150], units[330:] = kinect.NO_READING, 1085
    frame = read_raw(
        write_colour(tmp_path, 0, scene()[0]), write_depth(tmp_path, 0, units), OPTIONS
    )
    assert frame.depth[[100, 240, 400], 320] == pytest.approx([0, 351.3 / 192.5, 10])


@pytest.mark.parametrize("fault", ["cut off", "sensor's units", "640x480"])
def test_a_bad_raw_file_is_refused_by_name(tmp_path, fault):
    colour = write_colour(tmp_path, 0, scene()[0])
    depth = write_depth(tmp_path, 0, units_of(2.0), ">u2" if "units" in fault else "<u2")
    if fault == "cut off":
        depth.write_bytes(depth.read_bytes()[:-100])
    elif fault == "640x480":
        depth.write_bytes(b"P5 32 24 65535\n" + bytes(32 * 24 * 2))
    message = refusal(read_raw, colour, depth, OPTIONS)
    assert str(depth) in message
    assert fault in message


def test_frames_are_paired_by_time_and_counted_from_the_labelled_one(tmp_path):
    folder = tmp_path / "cafes_part1/cafe_0001a"
    folder.mkdir(parents=True)
    times = [index / 10 for index in range(9)]
    names = [name_at("r", time) for time in times] + [name_at("a", 0.1), "INDEX.txt"]
    names += [name_at("d", time + gap) for time in times[1:] for gap in (-0.02, 0.01)]
    for name in names:
        (folder / name).write_text(name)
    files = {
        "0001": f"cafe_0001a/{name_at('r', 0.3)}",
        "0002": f"cafe_0001a/{name_at('r', 5)}",
        "0003": f"cafe_0001b/{name_at('r', 0.3)}",
    }
    for given_folder in (tmp_path, folder.parent, folder):
        dump = RawDump(given_folder, files)
        assert list(dump.targets) == ["0001"]
        assert "'0002', '0003'" in dump.remarks[0]
        assert dump.remarks[1].endswith("left out: 1.")
    views = dump.views("0001", 2, 2, OPTIONS)
    assert {place: [path.name for path in view.read.args[:2]] for place, view in views.items()} == {
        place: [name_at("r", time), name_at("d", time + 0.01)]
        for place, time in {-1: 0.1, 1: 0.5, 2: 0.7}.items()
    }


def test_a_folder_without_recordings_is_refused(nyu, prepare, tmp_path):
    prepare(nyu, "--raw", tmp_path).refused(tmp_path, "Unpack", "cafe_0001a")


def test_the_dump_becomes_the_sequences_of_its_frames(tmp_path, prepare, prepared):
    rgb, metres, label = scene()
    for index in range(3):
        write_colour(tmp_path / "raw/cafe_0001a", index / 30, np.roll(rgb, 4 * (index - 1), 1))
        write_depth(tmp_path / "raw/cafe_0001a", index / 30 + 0.01, units_of(metres))
    labelled = kinect.undistort_colour(rgb), kinect.register_depth(units_of(metres)), label
    files = [f"cafe_0001a/{name_at('r', 1 / 30)}"]
    nyu = write_nyu(tmp_path / "nyu", [labelled], ["cafe_0001"], [1], [], files)
    options = "--raw", tmp_path / "raw", "--crop", "nyuv2", "--regions", 30

    store = prepared(nyu, *options)
    assert store.offsets("0001") == [-1, 1]
    target = store.read("0001")
    for offset in (-1, 1):
        view = store.view("0001", offset)
        assert np.array_equal(view.sample.hha, target.hha)
        assert np.mean(view.target_regions > 0) > 0.5
        moved = np.roll(target.rgb, 4 * offset, 1).astype(int)
        assert np.abs(view.sample.rgb - moved).mean() < 1
    assert "Computed 0 frames" in prepare(nyu, *options).succeeded().err
