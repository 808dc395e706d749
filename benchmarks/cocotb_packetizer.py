#!/usr/bin/env python3
"""Compares daqloop's speed with cocotb's, on udp_packetizer with the same stimulus and Verilator.

Needs "pip install 'cocotb>=2'" and Verilator 5.036 or later on the PATH. The exit status is 1 if
the two see different frames or cycles, or if daqloop is less than 50 times as fast.
"""

import argparse
import random
import statistics
import struct
import subprocess
import sys
import tempfile
import zlib
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from cocotb_tools.runner import Runner, get_runner

BENCH = Path(__file__).resolve().with_name("packetizer")
RTL = BENCH.parents[1] / "rtl"
PORTS = BENCH.parents[1] / "tests/rtl/tops/common"
OLDEST_VERILATOR = 5.036  # For cocotb 2.
TARGET_RATIO = 50
PAYLOADS = 5000
ROUNDS = 5
CYCLE = struct.Struct("<QH")  # tdata, then tkeep with these two above it:
LAST, VALID = 1 << 8, 1 << 9
GAP_CYCLES = 8  # After each payload: just room for the headers, so that no beat has to wait.
DRAIN_CYCLES = 400
HEADER_BYTES = 42


class Run(NamedTuple):
    cpu_s: float
    frames: list[bytes]
    end_cycles: list[int]  # Counted from the first frame's.


def parse_run(text: str) -> Run:
    cpu_s, *words = text.split()
    cycles = [int(word) - int(words[0]) for word in words[::2]]
    return Run(float(cpu_s), [bytes.fromhex(word) for word in words[1::2]], cycles)


def stimulus_of(payloads: list[bytes]) -> bytes:
    cycles = bytearray()
    for payload in payloads:
        for start in range(0, len(payload), 8):
            beat = payload[start : start + 8]
            control = VALID | (LAST if start + 8 >= len(payload) else 0) | (1 << len(beat)) - 1
            cycles += CYCLE.pack(int.from_bytes(beat, "little"), control)
        cycles += bytes(GAP_CYCLES * CYCLE.size)
    return bytes(cycles) + bytes(DRAIN_CYCLES * CYCLE.size)


def carries(frames: list[bytes], payloads: list[bytes]) -> bool:
    return len(frames) == len(payloads) and all(
        frame[HEADER_BYTES:].startswith(payload)
        and frame[-4:] == zlib.crc32(frame[:-4]).to_bytes(4, "little")
        for frame, payload in zip(frames, payloads, strict=True)
    )


def build_for_cocotb(folder: Path) -> Runner:
    """With assertions on and all optimization, as daqloop builds it."""
    runner = get_runner("verilator")
    runner.build(
        sources=[
            RTL / "stream/stream_pkg.sv",
            RTL / "net/net_pkg.sv",
            RTL / "net/udp_packetizer.sv",
        ],
        includes=[RTL / "stream", RTL / "net"],
        hdl_toplevel="udp_packetizer",
        build_args=["--assert", "-O3", "-Wno-fatal", "-Wno-lint", "-CFLAGS", "-O3"],
        timescale=("1ps", "1ps"),
        build_dir=folder,
    )
    return runner


def run_cocotb(runner: Runner, stimulus: Path) -> Run:
    frames = stimulus.with_name("frames.txt")
    frames.unlink(missing_ok=True)
    log = stimulus.with_name("cocotb.log")
    runner.test(
        hdl_toplevel="udp_packetizer",
        test_module="cocotb_bench",
        extra_env={"STIMULUS_FILE": str(stimulus), "FRAMES_FILE": str(frames)},
        log_file=log,
    )
    if not frames.exists():
        sys.exit(log.read_text())
    return parse_run(frames.read_text())


def run_daqloop(benchmark: Path, stimulus: Path) -> Run:
    return parse_run(subprocess.check_output([benchmark, stimulus, PORTS, BENCH], text=True))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", type=Path, help="the program daqloop-bench-packetizer")
    benchmark = parser.parse_args().benchmark.resolve()
    if not benchmark.is_file():
        parser.error(f"{benchmark}: no such file")
    verilator = subprocess.check_output(["verilator", "--version"], text=True).split()[1]
    if float(verilator) < OLDEST_VERILATOR:
        parser.error(f"cocotb 2 needs Verilator {OLDEST_VERILATOR}, and the PATH has {verilator}")

    draws = random.Random(1)
    payloads = [draws.randbytes(draws.randint(1, 1472)) for _ in range(PAYLOADS)]
    sys.path.append(str(BENCH))  # cocotb looks for its test on this path.
    with tempfile.TemporaryDirectory() as folder:
        stimulus = Path(folder, "stimulus.bin")
        cycles = stimulus.write_bytes(stimulus_of(payloads)) // CYCLE.size
        runner = build_for_cocotb(Path(folder, "build"))
        rounds = [
            (run_daqloop(benchmark, stimulus), run_cocotb(runner, stimulus)) for _ in range(ROUNDS)
        ]
    for ours, theirs in rounds:
        if ours[1:] != theirs[1:] or not carries(ours.frames, payloads):
            print("the two see different frames or cycles, or the frames lack their payloads")
            return 1

    print(f"Verilator {verilator}: both see the same {PAYLOADS} frames in the same {cycles} cycles")
    medians = []
    for side, name in enumerate(["daqloop", f"cocotb {version('cocotb')}"]):
        rates = sorted(cycles / pair[side].cpu_s for pair in rounds)
        medians.append(statistics.median(rates))
        print(f"{name}: {medians[-1]:,.0f} cycles per CPU second", end=" ")
        print(f"({rates[0]:,.0f} to {rates[-1]:,.0f})")
    ratio = medians[0] / medians[1]
    print(f"ratio: {ratio:.0f}, where the target is {TARGET_RATIO}")
    return 0 if ratio >= TARGET_RATIO else 1


if __name__ == "__main__":
    sys.exit(main())
