#!/usr/bin/env python3
"""Compares the CPU's JUNGFRAU conversion with aare.apply_calibration, on the same frames.

Needs "pip install aare". Set DAQLOOP_DATA for the real frame. The exit status is 1 if a valid
pixel's energies differ.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import aare
import numpy as np

MODULE = (512, 1024)
SAMPLE = np.dtype(
    [
        ("words", np.uint16, MODULE),
        ("pedestals", np.float32, (3, *MODULE)),
        ("gains", np.float64, (3, *MODULE)),
        ("kev", np.float32, MODULE),
    ]
)
FRAMES = 512  # As in the benchmark: far more than the caches hold.
BATCHES = (2, 8, 64)  # aare allocates each result, which costs less for small ones.
ROUNDS = 5


def energies_agree(sample: np.void) -> bool:
    """aare is given doubles here, so that its own rounding does not count."""
    pedestals = sample["pedestals"].astype(np.float64)
    theirs = aare.apply_calibration(sample["words"][None], pd=pedestals, cal=sample["gains"])[0]
    valid = np.isfinite(sample["kev"])
    # It has no markers: what it can convert beyond our valid pixels must be a marker's word.
    words = sample["words"][np.isfinite(theirs) & ~valid]
    unexplained = np.count_nonzero(~np.isin(words, (0x4000, 0xC000, 0xFFFF)) & (words >> 14 != 2))
    error_kev = np.abs(sample["kev"][valid] - theirs[valid])
    size_kev = np.abs(theirs[valid])
    differing = np.count_nonzero(~(error_kev <= np.maximum(1e-5 * size_kev, 1e-3))) + unexplained
    worst = np.max(error_kev / np.maximum(size_kev, 1e-30))
    print(f"{valid.sum()} valid pixels, {differing} differ; largest relative error {worst:.2g}")
    return bool(differing == 0)


def aare_us_per_frame(sample: np.void, threads: int) -> float:
    """With floats, as ours are, and its best batch."""
    frames = np.repeat(sample["words"][None], FRAMES, axis=0)
    pedestals, gains = sample["pedestals"], sample["gains"].astype(np.float32)
    times_s = []
    for batch in BATCHES:
        start_s = time.perf_counter()
        for part in np.split(frames, FRAMES // batch):
            aare.apply_calibration(part, pd=pedestals, cal=gains, n_threads=threads)
        times_s.append(time.perf_counter() - start_s)
    return 1e6 * min(times_s) / FRAMES


def our_us_per_frame(benchmark: Path, threads: int) -> list[float]:
    """For keV, and for photons."""
    cases = f"--benchmark_filter=^cpu/(kev|photons)/.*/threads:{threads}/"
    output = subprocess.check_output([benchmark, cases, "--benchmark_format=json"])
    return [case["us_per_module_frame"] for case in json.loads(output)["benchmarks"]]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", type=Path, help="the program daqloop-bench-jungfrau_kernels")
    program = parser.parse_args().benchmark.resolve()
    if not program.is_file():
        parser.error(f"{program}: no such file")
    with tempfile.TemporaryDirectory() as folder:
        subprocess.check_call([program, "--save", folder])
        sample = np.fromfile(Path(folder, "sample.bin"), SAMPLE)[0]
    if not energies_agree(sample):
        return 1
    for threads in (1, 2):
        rounds = [
            [aare_us_per_frame(sample, threads), *our_us_per_frame(program, threads)]
            for _ in range(ROUNDS)
        ]
        theirs, kev, photons = map(statistics.median, zip(*rounds, strict=True))
        print(
            f"{threads} threads, us per frame: aare {aare.__version__} {theirs:.0f}; daqloop "
            f"keV {kev:.0f} ({theirs / kev:.1f}x), photons {photons:.0f} ({theirs / photons:.1f}x)"
        )
    return 0


if __name__ == "__main__":
    sys.exit(main())
