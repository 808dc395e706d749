#!/usr/bin/env python3
"""Measures what "daqloop process optical" gains by choosing the delays' settings for noisy video.

Needs "pip install numpy h5py". Plane waves with known times are filtered with the default settings
held fixed, with those that daqloop chooses, and with the plain Gaussian.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import h5py
import numpy as np

FRAMES = 1000
SIDE = 24
CYCLE_FRAMES = 150
# Signal-to-noise ratio, frames a pixel, and the 10-90% rise in frames.
WAVES = ((1.5, 0.3, 9), (2.5, 0.3, 9), (5, 0.3, 9), (2.5, 2, 5), (5, 2, 5), (20, 2, 5))
SETTINGS = {
    "fixed": ["filter.smoothing_frames=1.5", "filter.max_delay_frames=4"],
    "chosen": [],
    "plain": ["filter.max_delay_frames=0"],
}


def compare(program: Path, folder: Path, ratio: float, frames_a_pixel: float, rise: float) -> None:
    rows, columns = np.mgrid[:SIDE, :SIDE]
    arrival = frames_a_pixel * (0.8 * columns + 0.6 * rows)
    since = (np.arange(FRAMES)[:, None, None] - arrival) % CYCLE_FRAMES - 30
    upstroke = 1 / (1 + np.exp(-2 * np.log(9) * since / rise))
    clean = 10000 + 1000 * upstroke * np.exp(-((np.maximum(since, 0) / 56) ** 3))
    noise = np.random.default_rng(1).normal(0, 1000 / ratio, clean.shape)
    np.save(folder / "wave.npy", np.round(clean + noise).astype(np.uint16))
    inner = np.s_[:, 2:-2, 2:-2]
    print(f"signal-to-noise ratio {ratio}, {frames_a_pixel} frames a pixel, rise {rise}")
    for name, settings in SETTINGS.items():
        options = [f"--set={setting}" for setting in ["drift.order=0", *settings]]
        command = [str(program), "process", "optical", "wave.npy", "--out=.", *options]
        subprocess.run(command, check=True, cwd=folder, stdout=subprocess.DEVNULL)
        result = json.loads((folder / "result.json").read_text())
        with h5py.File(folder / "data.h5") as data:
            video_error = np.std((data["video"][:] - clean)[inner]) / np.std(noise)
            errors = (data["maps/activation_ms"][:][data["maps/whole"][:] == 1] - arrival)[inner]
        print(
            f"  {name:6} smoothing {result['parameters']['filter.smoothing_frames']}, "
            f"limit {result['parameters']['filter.max_delay_frames']}: "
            f"activation error {np.mean(np.nanstd(errors, axis=(1, 2))):.2f}, "
            f"rise {result['metrics']['rise_ms']:.1f}, video error / noise {video_error:.3f}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("daqloop", type=Path, help="the program")
    daqloop = parser.parse_args().daqloop.resolve()
    if not daqloop.is_file():
        parser.error(f"{daqloop}: no such file")
    with tempfile.TemporaryDirectory() as scratch:
        for wave in WAVES:
            compare(daqloop, Path(scratch), *wave)
