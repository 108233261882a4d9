"""Small files with the structure of NYU-Depth v2's and SUN RGB-D's, and a server for them."""

import hashlib
import re
import shutil
import threading
from contextlib import contextmanager
from dataclasses import astuple
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import h5py
import numpy as np
from frame_files import load, room, save
from scipy.io import loadmat, savemat

from lsdgf.downloads import Download
from lsdgf.synthetic.dataset import camera_for

WEB_PAGE = b"\n<!DOCTYPE html>\n<html><body>403 Forbidden</body></html>\n"


@contextmanager
def mat73(path):
    """HDF5 behind MATLAB's 512 bytes of header."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w", userblock_size=512) as file:
        yield file
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file, HDF5 schema 1.00 .".ljust(124) + b"\0\2IM")


def put_cells(file, name, arrays, shape):
    group = file.require_group("#refs#")
    cells = [group.create_dataset(str(len(group)), data=array).ref for array in arrays]
    file.create_dataset(name, data=np.array(cells, h5py.ref_dtype).reshape(shape))


def write_nyu(folder, frames, scenes, train, test, raw_files=None):
    """`frames` yields RGB, metres and labels of 0 to 894, one frame for each of `scenes`."""
    with mat73(folder / "nyu_depth_v2_labeled.mat") as file:
        for index, (rgb, metres, label) in enumerate(frames):
            arrays = {"images": rgb, "depths": metres, "labels": label.astype(np.uint16)}
            for name, array in arrays.items():
                shape = array.T.shape
                file.require_dataset(
                    name, (len(scenes), *shape), array.dtype, chunks=(1, *shape), compression=1
                )[index] = array.T
        file.create_dataset("rawDepths", file["depths"].shape, np.float32, chunks=True)
        raw_files = raw_files or [f"{scene}/r-1.000000-1.ppm" for scene in scenes]
        depth_files = [name.replace("/r-", "/d-").replace(".ppm", ".pgm") for name in raw_files]
        texts = {"scenes": scenes, "rawRgbFilenames": raw_files, "rawDepthFilenames": depth_files}
        for name, lines in texts.items():
            put_cells(file, name, (np.uint16([[ord(c)] for c in line]) for line in lines), (1, -1))
    write_nyu_split(folder, train, test)
    return folder


def write_nyu_split(folder, train, test):
    lists = {"trainNdxs": np.uint16(train)[:, None], "testNdxs": np.uint16(test)[:, None]}
    savemat(folder / "splits.mat", lists, do_compression=True)


def write_real_nyu(real_data, folder, names):
    """The first of the real frames, with each class spread over all the values that make it up."""
    shared, meta = real_data / "nyuv2", real_data / "nyuv2-meta"
    mapping = np.array([0, *loadmat(meta / "classMapping40.mat")["mapClass"].ravel()])
    values = np.array([np.resize(np.flatnonzero(mapping == k), 894) for k in range(41)])

    def frames():
        for name in names:
            label = load(shared / f"label/{name}.png")
            depth = cv2.imread(shared / f"depth/{name}.jp2", cv2.IMREAD_UNCHANGED)
            spread = values[label, np.arange(label.size).reshape(label.shape) % 894]
            yield load(shared / f"rgb/{name}.jpg"), depth.astype(np.float32) / 1000, spread

    rooms = dict(map(str.split, (shared / "scenes.txt").read_text().splitlines()))
    write_nyu(folder, frames(), [rooms[name] for name in names], [], [])
    official = loadmat(meta / "splits.mat")
    lists = (official[key][official[key] <= len(names)] for key in ("trainNdxs", "testNdxs"))
    write_nyu_split(folder, *lists)
    if len(names) == 1449:
        shutil.copyfile(meta / "splits.mat", folder / "splits.mat")
    return folder


def rotated(millimetres):
    return (millimetres << 3) | (millimetres >> 13)


def write_toolbox(home, records, train, test):
    """`records` are a frame's folder, its colour and depth files' names, its K and its label."""
    toolbox = home / "SUNRGBDtoolbox"
    with mat73(toolbox / "Metadata/SUNRGBD2Dseg.mat") as file:
        put_cells(file, "SUNRGBD2Dseg/seglabel", (record[4].T for record in records), (-1, 1))
    top = "/n/fs/sun3d/data/SUNRGBD"
    structs = np.empty((1, len(records)), [(key, "O") for key in ("K", "depthpath", "rgbpath")])
    for index, (folder, colour, depth, matrix, _) in enumerate(records):
        slashes = "/" * (1 + index % 2)
        paths = f"{top}/{folder}{slashes}depth/{depth}", f"{top}/{folder}{slashes}image/{colour}"
        structs[0, index] = matrix, *paths
    savemat(toolbox / "Metadata/SUNRGBDMeta.mat", {"SUNRGBDMeta": structs}, do_compression=True)
    write_sun_split(home, train, test)


def write_sun_split(home, train, test):
    lists = {
        "alltrain": np.array([f"/data1/SUNRGBD/{folder}/" for folder in train], object),
        "alltest": np.array([f"/n/fs/sun3d/data//SUNRGBD/{folder}" for folder in test], object),
    }
    (home / "SUNRGBDtoolbox/traintestSUNRGBD").mkdir(exist_ok=True)
    savemat(home / "SUNRGBDtoolbox/traintestSUNRGBD/allsplit.mat", lists, do_compression=True)


SUN_SIZES = {
    "kv2/kinect2data/000002_rgbf000103-resize": (72, 52),
    "kv1/NYUdata/NYU0003": (64, 48),
    "xtion/sun3ddata/hotel/scan1/0000110-000003653244": (60, 44),
    "xtion/sun3ddata/hotel/scan2/0000110-000003653244": (60, 44),
    "realsense/lg/2014_10_24-09_14_34": (68, 54),
}
SUN_TRAIN, SUN_TEST = [*SUN_SIZES][1:4], [*SUN_SIZES][::4]


def sun_frame(folder):
    """Each has its own labels. Its depth is partly over 8.192 m, where the rotated bits wrap."""
    rgb, millimetres, label = room(*SUN_SIZES[folder])
    millimetres[:6, :9] = 9000
    label = label + np.uint8(30 - [*SUN_SIZES].index(folder))
    label[0] = 0
    return rgb, millimetres, label


def write_sun(home):
    """Both parts, unpacked. Every frame's files have the same two names."""
    records = []
    for folder, size in SUN_SIZES.items():
        rgb, millimetres, label = sun_frame(folder)
        save(home / "SUNRGBD" / folder / "image/0001.jpg", rgb)
        save(home / "SUNRGBD" / folder / "depth/0002_abs.png", np.zeros_like(millimetres))
        save(home / "SUNRGBD" / folder / "depth_bfx/0002_abs.png", rotated(millimetres))
        fx, fy, cx, cy = astuple(camera_for(*size))
        matrix = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
        np.savetxt(home / "SUNRGBD" / folder / "intrinsics.txt", matrix)
        records.append((folder, "0001.jpg", "0002_abs.png", matrix, label))
    write_toolbox(home, records, SUN_TRAIN, SUN_TEST)
    return home


def zip_sun(home, to):
    for part in ("SUNRGBD", "SUNRGBDtoolbox"):
        shutil.make_archive(to / part, "zip", home, part)
    return to


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, asked = self.server, self.headers["Range"]
        server.requests.append((self.path, asked))
        if self.path.startswith("/moved/"):
            self.send_response(302)
            self.send_header("Location", self.path.removeprefix("/moved"))
            self.end_headers()
            return
        body = server.files[self.path]
        start = int(re.search(r"\d+", asked)[0]) if asked and server.ranges else 0
        self.send_response(server.status or (206 if start else 200))
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(body) - 1}/{len(body)}")
        self.send_header("Content-Type", server.kind)
        self.send_header("Content-Length", str(len(body) - start))
        self.end_headers()
        self.wfile.write(body[start:][: server.cuts.pop(0) if server.cuts else None])

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    """On the loopback interface. It breaks its next answers off after `cuts` bytes."""

    status, ranges, kind = None, True, "application/octet-stream"

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files, self.requests, self.cuts = {}, [], []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def publish(self, name, body, algorithm="sha256"):
        self.files[f"/{name}"] = body
        checksum = hashlib.new(algorithm, body).hexdigest()
        url = f"http://127.0.0.1:{self.server_port}/{name}"
        return Download(url, len(body), checksum, algorithm)

    def handle_error(self, request, address):
        pass  # a client that has read enough

    def __exit__(self, *error):
        self.shutdown()
        super().__exit__(*error)
