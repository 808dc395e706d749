#!/usr/bin/env python3
"""Compares the activation maps of "daqloop process optical" with optimap's, beat by beat.

Needs "pip install optimap h5py". optimap reads the raw recording, smooths it, normalises each
beat's pixels and finds their 50% crossings. It takes nothing from daqloop but the polarity and the
time around which to look. Maps are compared about their means, and at one resolution: optimap's
Gaussian blurs its map, while the phase-shift filter leaves each pixel its own time, so our map gets
that Gaussian here. The difference without it is given too.

Noise sets each beat's limit: ours may differ from optimap's map as much as optimap's most similar
other beat does, but never by half as much as a flat map would. The exit status is 1 unless all
beats agree.
"""

import argparse
import itertools
import subprocess
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np
import optimap
from numpy.typing import NDArray

Maps = NDArray[np.float64]

SIGMA_FRAMES = 2
SIGMA_PIXELS = 1.179  # As in daqloop's filter.
FRAMES_BEFORE = 20  # A beat's clip, around its median activation.
FRAMES_AFTER = 30
LEAST_COVERAGE = 0.9
# Two maps in whole frames differ by this much, unless the beats are a whole number of frames apart
# and so hide their rounding.
ROUNDING_FRAMES = (2 / 12) ** 0.5


def our_maps(program: Path, recording: Path) -> tuple[Maps, bool]:
    """Of the whole beats, in frames from frame 0, and whether beats dim the image."""
    with tempfile.TemporaryDirectory() as out:
        settings = ["--set", "input.frame_rate_hz=1000", "--set", "output.video=none"]
        command = [str(program), "process", "optical", str(recording), "--out", out, *settings]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        with h5py.File(Path(out, "data.h5")) as data:
            maps = data["maps/activation_ms"][:] + data["maps/earliest_ms"][:][:, None, None]
            return maps[data["maps/whole"][:] == 1], data.attrs["polarity"] == "negative"


def optimap_maps(recording: Path, beat_frames: Maps, dims: bool) -> Maps:
    video = optimap.load_video(recording).astype(np.float32)
    video = optimap.video.smooth_spatiotemporal(video, SIGMA_FRAMES, SIGMA_PIXELS)
    maps = []
    for frame in np.round(beat_frames).astype(int):
        first = max(frame - FRAMES_BEFORE, 0)
        clip = optimap.video.normalize_pixelwise(video[first : frame + FRAMES_AFTER])
        after = optimap.compute_activation_map(clip, inverted=dims, show=False)
        # It gives the first frame beyond the crossing, and 0 for a clip that starts there.
        maps.append(np.where(after > 0, first + after - 0.5, np.nan))
    return np.array(maps, dtype=np.float64)


def blurred(image: Maps) -> Maps:
    """Over the pixels that have a value."""
    known = np.isfinite(image)
    sums = optimap.image.smooth_gaussian(np.where(known, image, 0), SIGMA_PIXELS)
    weights = optimap.image.smooth_gaussian(known.astype(np.float64), SIGMA_PIXELS)
    return np.where(known, sums / np.maximum(weights, 1e-9), np.nan)


def distance(one: Maps, other: Maps) -> float:
    return float(np.nanstd(one - other))


def agrees(program: Path, recording: Path) -> bool:
    ours, dims = our_maps(program, recording)
    if len(ours) < 3:
        print(f"{recording.name}: {len(ours)} whole beats cannot show optimap's scatter")
        return False
    theirs = optimap_maps(recording, np.nanmedian(ours, axis=(1, 2)), dims)
    sharp = np.median([distance(one, other) for one, other in zip(ours, theirs, strict=True)])
    ours = np.array([blurred(image) for image in ours])
    between = np.full((len(ours), len(ours)), np.inf)
    for one, other in itertools.permutations(range(len(ours)), 2):
        between[one, other] = distance(theirs[one], theirs[other])
    flat = np.nanstd(theirs, axis=(1, 2))
    limits = np.minimum(np.maximum(between.min(axis=1), ROUNDING_FRAMES), flat / 2)
    differences = [distance(one, other) for one, other in zip(ours, theirs, strict=True)]
    both = np.isfinite(ours + theirs)
    coverage = both.sum(axis=(1, 2)) / np.isfinite(theirs).sum(axis=(1, 2))
    correlations = [
        np.corrcoef(ours[k][both[k]], theirs[k][both[k]])[0, 1] for k in range(len(ours))
    ]
    passed = bool(np.all(differences <= limits) and coverage.min() >= LEAST_COVERAGE)
    print(
        f"{recording.name}: {len(ours)} beats; rms difference (frames) {np.median(differences):.2f}"
        f" (unblurred {sharp:.2f}), limit {np.median(limits):.2f}, worst share of a beat's limit "
        f"{np.max(differences / limits):.2f}, "
        f"a flat map {np.median(flat):.2f}; "
        f"offset {np.nanmean(ours - theirs):+.2f}; correlation {np.median(correlations):.3f} "
        f"(worst {min(correlations):.3f}); pixels {coverage.min():.1%} or more: "
        f"{'agrees' if passed else 'DIFFERS'}"
    )
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("daqloop", type=Path, help="the program")
    parser.add_argument("recordings", type=Path, nargs="+", help="of paced beats, as TIFF or .npy")
    arguments = parser.parse_args()
    for file in (arguments.daqloop, *arguments.recordings):
        if not file.is_file():
            parser.error(f"{file}: no such file")
    print(f"optimap {optimap.__version__}")
    verdicts = [agrees(arguments.daqloop.resolve(), file) for file in arguments.recordings]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
