"""NYU's Kinect: a raw pair of pictures -> undistorted colour, with depth registered to it.

The figures are the calibration in the data set's toolbox (`camera_params.m`).
"""

from dataclasses import astuple
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from lsdgf.camera import NYUV2, Camera

SIZE = (480, 640)
NO_READING = 2047
MAX_DEPTH = 10.0  # metres

DEPTH_CAMERA = Camera(582.62448, 582.69103, 313.04476, 238.44390)
DEPTH_DISTORTION = (-0.09989724, 0.39065325, 0.00192906, -0.00194220, -0.51031725)
COLOUR_DISTORTION = (0.20796615, -0.58613825, 0.00072231, 0.00104796, 0.49856987)

# From the depth camera's frame to the colour camera's. The toolbox holds the same motion with
# every sign turned, which projects to the same pixels.
ROTATION = np.array(
    [
        [0.99997799, -0.00503599, -0.00431966],
        [0.00505184, 0.99998052, 0.00366624],
        [0.00430112, -0.00368798, 0.99998395],
    ]
)
TRANSLATION = np.array([-0.02503188, 0.00029342, -0.00066239])  # metres


def undistort_colour(rgb: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """What the lens did not see is white, as around the labelled frames."""
    across, down = _sources(NYUV2, COLOUR_DISTORTION)
    straight = np.asarray(cv2.remap(rgb, across, down, cv2.INTER_LINEAR), np.uint8)
    straight[(across < 0) | (across > SIZE[1] - 1) | (down < 0) | (down > SIZE[0] - 1)] = 255
    return straight


def register_depth(units: NDArray[np.uint16]) -> NDArray[np.float32]:
    """Sensor units -> metres at the undistorted colour's pixels, with 0 for a hole."""
    # The nearest reading, since a blend across an edge would hang in the air.
    units = np.asarray(
        cv2.remap(units, *_sources(DEPTH_CAMERA, DEPTH_DISTORTION), cv2.INTER_NEAREST), np.uint16
    )
    seen = (units > 0) & (units <= 1092)
    metres = np.minimum(351.3 / (1092.5 - units[seen]), MAX_DEPTH)
    x, y, z = _rays()[:, seen] * metres + TRANSLATION[:, None]
    columns = np.rint(x / z * NYUV2.fx + NYUV2.cx).astype(np.intp) - 1
    rows = np.rint(y / z * NYUV2.fy + NYUV2.cy).astype(np.intp) - 1
    inside = (columns >= 0) & (columns < SIZE[1]) & (rows >= 0) & (rows < SIZE[0])
    nearest = np.full(SIZE[0] * SIZE[1], np.inf)
    # The labelled frames keep the depth camera's distance too. The two differ by under 0.5%.
    np.minimum.at(nearest, (rows * SIZE[1] + columns)[inside], metres[inside])
    return np.asarray(np.nan_to_num(nearest, posinf=0).reshape(SIZE), np.float32)


@cache
def _sources(
    camera: Camera, distortion: tuple[float, ...]
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Where each pixel of the undistorted picture lies in the raw one."""
    fx, fy, cx, cy = astuple(camera)
    matrix = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
    across, down = cv2.initUndistortRectifyMap(
        matrix, np.array(distortion), np.eye(3), matrix, SIZE[::-1], cv2.CV_32F
    )
    return np.asarray(across, np.float32), np.asarray(down, np.float32)


@cache
def _rays() -> NDArray[np.float64]:
    """Through each depth pixel, in the colour camera's axes. The toolbox counts pixels from 1."""
    rows, columns = np.indices(SIZE) + 1
    fx, fy, cx, cy = astuple(DEPTH_CAMERA)
    return np.tensordot(ROTATION, [(columns - cx) / fx, (rows - cy) / fy, np.ones(SIZE)], 1)
