#!/usr/bin/env python3
"""CPU time and peak memory of each command, at a usual size and at ten times that.

Usage: benchmarks/scaling.py PROGRAM [JOB...]. It needs NumPy, GNU time, and 1 GB in TMPDIR.
"""

import contextlib
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

RANDOM = np.random.default_rng(1)


def photons(size: int) -> list[str]:
    records = 5_000_000 * size
    tags = {
        "TTResultFormat_TTTRRecType": 0x01010304,
        "MeasDesc_Resolution": 1e-11,
        "MeasDesc_GlobalResolution": 2.5e-8,
        "Measurement_SubMode": 0,
        "TTResult_NumberOfRecords": records,
        "Header_End": 0,
    }
    with Path("in.ptu").open("wb") as file:
        file.write(b"PQTTTR\0\0" + b"1.0.00\0\0")
        for name, value in tags.items():
            kind, code = (0x10000008, "q") if isinstance(value, int) else (0x20000008, "d")
            file.write(struct.pack(f"<32siI{code}", name.encode(), -1, kind, value))
        for _ in range(size):
            delays = (100 + RANDOM.exponential(250, records // size)) % 2500
            (delays.astype("<u4") << 10).tofile(file)
    return ["process", "tcspc", "in.ptu"]


def trace(size: int) -> list[str]:
    pulses = 500 * np.exp(-(((np.arange(10_000_000) % 1000 - 500) / 3) ** 2))
    np.tile((pulses + RANDOM.normal(400, 3, len(pulses))).astype("<i2"), size).tofile("in.i16")
    return ["process", "digitizer", "in.i16"]


def frames(size: int) -> list[str]:
    np.tile(RANDOM.normal(2500, 20, 10 << 19).astype("<u2"), 5 * size).tofile("in.bin")
    np.repeat(np.array([2500, 13600, 14100], "<f4"), 1 << 19).tofile("pedestals.bin")
    return ["process", "jungfrau", "in.bin", "--set=calibration.pedestals=pedestals.bin"]


def video(size: int) -> list[str]:
    age = (np.arange(1000)[:, None, None] - np.arange(64) / 2) % 200
    beats = 1000 + 400 * np.clip(np.minimum(age / 5, (90 - age) / 50), 0, 1)
    film = beats + RANDOM.normal(0, 10, (1000, 64, 64))
    np.save("in.npy", np.tile(film.astype("<u2"), (2 * size, 1, 1)))
    return ["process", "optical", "in.npy", "--set=host.memory_mb=100"]


def study(size: int) -> list[str]:
    Path("study.toml").write_text(
        'scenario = "tcspc.toml"\nrtl_points = 0\nset.check.physics = false\n[[axis]]\n'
        f'parameter = "source.lifetime_ns"\nmin = 1\nmax = 3\ncount = {4 * size}\n'
    )
    return ["sweep", "study.toml"]


def longer(chain: str, key: str, usual: int) -> Callable[[int], list[str]]:
    return lambda size: ["run", f"{chain}.toml", f"--set={key}={usual * size}"]


def sent(size: int) -> list[str]:
    return ["send", "tcspc.toml", f"--set=run.frames={20 * size}", f"--write={size}.pcap"]


JOBS: dict[str, Callable[[int], list[str]]] = {
    "run tcspc": longer("tcspc", "run.frames", 4),
    "run digitizer": longer("digitizer", "run.acquisition_ms", 1),
    "run jungfrau": longer("jungfrau", "run.frames", 4),
    "run optical": longer("optical", "run.acquisition_ms", 1000),
    "regress": lambda size: ["regress", "tcspc.toml", f"--seeds={2 * size}"],
    "sweep": study,
    "mutate": lambda size: [
        "mutate",
        "tcspc.toml",
        "--module=tcspc_framer",
        f"--sample={3 * size}",
    ],
    "send": sent,
    "receive": lambda size: ["receive", f"--pcap={size}.pcap"],
    "process tcspc": photons,
    "process digitizer": trace,
    "process jungfrau": frames,
    "process optical": video,
}


def measure(command: list[str]) -> tuple[float, float]:
    """CPU seconds of all its processes, and the MiB of the largest."""
    with tempfile.TemporaryDirectory() as out:
        timed = ["time", "-o", "used", "-f", "%U %S %M", *command, "--out", out, "--jobs=1"]
        result = subprocess.run(timed, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"{command} failed:\n{result.stdout}{result.stderr}")
    user_s, system_s, peak_kib = map(float, Path("used").read_text().split())
    return user_s + system_s, peak_kib / 1024


def main() -> None:
    program = str(Path(sys.argv[1]).resolve())
    print("| Command | CPU s | Tenfold | Factor | MiB | Tenfold |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for chain in ("tcspc", "digitizer", "jungfrau", "optical"):
            subprocess.run([program, "init", chain], capture_output=True, check=True)
        for name in sys.argv[2:] or JOBS:
            if name == "mutate":
                for size in (1, 10):  # Or the memory would be the compiler's.
                    measure([program, *JOBS[name](size)])
            (small_s, small_mib), (large_s, large_mib) = (
                measure([program, *JOBS[name](size)]) for size in (1, 10)
            )
            print(
                f"| `{name}` | {small_s:.2f} | {large_s:.2f} | {large_s / small_s:.1f} "
                f"| {small_mib:.0f} | {large_mib:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
