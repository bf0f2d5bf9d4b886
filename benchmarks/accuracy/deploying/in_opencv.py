"""What OpenCV itself makes of a frozen graph. It may crash, so each try is a fork."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import numpy as np


def _channels_first(array: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.moveaxis(array, -1, 1) if array.ndim > 3 else array)


def _forward(path: Path, inputs: np.ndarray) -> np.ndarray | str:
    import cv2

    cv2.utils.logging.setLogLevel(0)
    try:
        net = cv2.dnn.readNetFromTensorflow(str(path))
        net.setInput(_channels_first(inputs))
        return net.forward()
    except cv2.error as error:
        return " ".join(str(error).split())


def forward(path: Path, inputs: np.ndarray) -> np.ndarray | str:
    """The output, or why there is none. Images go in and come out with their channels first."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["cv2", __name__])
    with ProcessPoolExecutor(1, context) as pool:
        try:
            return pool.submit(_forward, path, inputs).result()
        except BrokenProcessPool:
            return "it crashed"


def error_of(found: np.ndarray, expected: np.ndarray) -> float:
    """The largest difference over the largest value, with the channels on either side."""
    layouts = [each for each in (expected, _channels_first(expected)) if each.size == found.size]
    gaps = [np.abs(each.ravel() - found.ravel()).max() for each in layouts]
    return float(min(gaps, default=np.inf) / (np.abs(expected).max() or 1))
