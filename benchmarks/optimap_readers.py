#!/usr/bin/env python3
"""Compares the SciMedia readers with optimap's, on files that it makes up.

Needs "pip install optimap h5py". The exit status is 1 if a sample differs.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np
import optimap
from numpy.typing import NDArray

Video = NDArray[np.float64]
FRAMES = 512
# With these, the output is the input.
NO_FILTER = ("filter.sigma_pixels=0.05", "filter.median_frames=1", "drift.order=0")


def random_frames(rows: int, columns: int) -> NDArray[np.int16]:
    """A background, then differences of either sign."""
    generator = np.random.default_rng(1)
    frames = generator.integers(-900, 900, (1 + FRAMES, rows, columns), dtype=np.int16)
    frames[0] = generator.integers(6000, 13000, (rows, columns))
    return frames


def write_rsh(folder: Path, dual_cam: int) -> Path:
    frames = random_frames(100, 128)
    parts = {"a.rsm": frames[:1], "a(0).rsd": frames[1:257], "a(1).rsd": frames[257:]}
    for name, part in parts.items():
        part.astype("<i2").tofile(folder / name)
    lines = ["//UltimaExp", "//x=128/y=100/lskp=20/rskp=8/blk=256", "//cmp=0/bit=16"]
    lines += [f"page_frames={FRAMES}", "sample_time=  2.0msec", f"dual_cam={dual_cam}"]
    (folder / "a.rsh").write_text("\r\n".join([*lines, "Data-File-List", *parts, ""]))
    return folder / "a.rsh"


def write_gsh(folder: Path, rows: int, columns: int) -> Path:
    header = np.zeros(972 // 2, "<i2")
    header[128:135] = columns, rows, 0, 0, columns, rows, FRAMES
    data = random_frames(rows, columns).astype("<i2")
    (folder / "b.gsd").write_bytes(header.tobytes() + data.tobytes())
    (folder / "b.gsh").write_text(
        f"Date created: 01/01/2020 12:00:00\nNumber of frames: {FRAMES}\nFrame rate (Hz): 500\n"
        f"Image width: {columns}\nImage height: {rows}\n"
    )
    return folder / "b.gsh"


def ours(daqloop: Path, path: Path, *settings: str) -> Video:
    with tempfile.TemporaryDirectory() as out:
        options = [word for setting in (*NO_FILTER, *settings) for word in ("--set", setting)]
        command = [str(daqloop), "process", "optical", str(path), "--out", out, *options]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        with h5py.File(Path(out) / "data.h5") as file:
            return np.asarray(file["video"], np.float64)


def theirs(path: Path) -> Video:
    return np.asarray(optimap.load_video(str(path)), np.float64)


def agree(case: str, one: Video, other: Video) -> bool:
    """The samples are whole numbers, so less than half a count is the output's rounding."""
    error = np.abs(one - other).max() if one.shape == other.shape else np.inf
    print(f"{case}: {one.size} samples, largest difference {error:.2g} counts")
    return bool(error < 0.5)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("daqloop", type=Path, help="the program")
    daqloop = parser.parse_args().daqloop
    with tempfile.TemporaryDirectory() as name:
        path = write_rsh(Path(name), dual_cam=0)
        results = [agree(".rsh", ours(daqloop, path), theirs(path))]
        # optimap leaves two cameras interleaved.
        path = write_rsh(Path(name), dual_cam=4)
        second = ours(daqloop, path, "input.channel=1")
        results.append(agree(".rsh, second camera", second, theirs(path)[1::2]))
        # optimap starts at byte 970, one pixel early, and swaps width and height.
        for rows, columns in (64, 64), (40, 56):
            path = write_gsh(Path(name), rows, columns)
            video = ours(daqloop, path)
            shifted = theirs(path).reshape(FRAMES, -1)[:, 1:]
            results.append(video.shape == (FRAMES, rows, columns))
            case = f".gsd of {rows} x {columns}"
            results.append(agree(case, video.reshape(FRAMES, -1)[:, :-1], shifted))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
