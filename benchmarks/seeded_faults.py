#!/usr/bin/env python3
"""Seeds ten common faults into the RTL, one at a time, through `daqloop run --rtl`.

Each faulty file is stripped of its assertions, as a user's module would be. Exits with 1 unless
every fault fails its shipped scenario with the expected first message. See docs/seeded-faults.md.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

Edits = dict[str, str]


@dataclass
class Fault:
    name: str
    file: str
    edits: Edits
    scenario: str
    message: str  # A regular expression for "check: detail".
    rewrite: Edits | None = None  # A sound rewrite that the edits need. It must pass by itself.


FAULTS = [
    Fault(
        "carry",
        "net/udp_header_insert.sv",
        {"16'(net_pkg::fold(ip_sum_q))": "16'(ip_sum_q)"},
        "tcspc/tcspc-full-rate",
        r"ethernet_ip_udp: .*IP checksum .* a carry had not been folded",
    ),
    Fault(
        "byte-enables",
        "net/eth_fcs_append.sv",
        {"keep_of(bytes_q - 4'd4)": "keep_of(bytes_q - 4'd3)"},
        "tcspc/tcspc-standard-mtu",
        r"ethernet_ip_udp: .*the last beat's tkeep enables",
    ),
    Fault(
        "stall",
        "net/eth_fcs_append.sv",
        {"    if (in_ready_o) begin": "    else out_data_o <= data_q;\n    if (in_ready_o) begin"},
        "tcspc/tcspc-link-faults",
        r"board_assertions: .*eth_tx of link 0: .* changed while stalled",
    ),
    Fault(
        "full-flag",
        "stream/cdc_fifo.sv",
        {"assign src_ready_o =": "always_ff @(posedge src_clk_i) src_ready_o <="},
        "tcspc/tcspc-overflow",
        r"rtl_bytes: .*due 7680 bytes later.* full FIFO",  # 512 entries of 15 bytes.
    ),
    Fault(
        "binary-pointer",
        "stream/cdc_fifo.sv",
        {
            "binary ^ binary >> 1": "binary",
            "from_gray ^ from_gray >> shift": "gray",
            "3 << (Bits - 1)": "1 << Bits",
        },
        "tcspc/tcspc-full-rate",
        r"fifo_high_water: .*a pointer was misread",
    ),
    Fault(
        "resend",
        "net/net_resender.sv",
        {">= 33'(resend_cycles_i)": "== '1"},
        "tcspc/tcspc-link-faults",
        r"completed: .*waiting for every end of frame to be resent",
    ),
    # Our RTL has no signed compare, so its arithmetic shift is first written with one.
    Fault(
        "signed",
        "digitizer/digitizer_integrator.sv",
        {"rounded_q < 0": "$unsigned(rounded_q) < 0"},
        "digitizer/digitizer-stress-energy",
        r"rtl_bytes: .*channel \d, record \d+ .*energy is \d+, expected -\d+",
        rewrite={
            "rounded_q >>> shift_i": "rounded_q < 0 ? ~(~rounded_q >> shift_i) "
            ": rounded_q >> shift_i"
        },
    ),
    Fault(
        "window",
        "digitizer/digitizer_window.sv",
        {"17'(window_i[31:16]) +": "17'(window_i[31:16]) + 17'd1 +"},
        "digitizer/digitizer-full-rate-energy",
        r"rtl_bytes: .*channel \d, record 1 .*energy is",
    ),
    Fault(
        "accumulator",
        "digitizer/digitizer_window_sum.sv",
        {
            "total_q[SumBits-1:0] +": "1'b0, total_q[SumBits-2:0] +",
            "open_part_q[SumBits-1:0]": "open_part_q[SumBits-2:0]",
        },
        "digitizer/digitizer-long-windows",
        r"rtl_bytes: .*channel \d, record \d+ .*energy is",
    ),
    Fault(
        "reset",
        "net/net_run_registers.sv",
        {"{frames_q, resent_q} <= '0": "resent_q <= '0"},
        "tcspc/tcspc-standard-mtu",
        r"registers: .*0x150 reads .* straight after a reset",
    ),
]


def edited(source: str, edits: Edits) -> str:
    for sound, faulty in edits.items():
        if source.count(sound) != 1:
            sys.exit(f"The RTL has changed, and no longer has this exactly once: {sound}")
        source = source.replace(sound, faulty)
    return source


def without_assertions(source: str) -> str:
    return re.sub(r"`ifndef SYNTHESIS.*?`endif|\n  stream_check .*?;", "", source, flags=re.DOTALL)


def first_failure(options: argparse.Namespace, fault: Fault, source: str) -> str | None:
    """Runs the fault's scenario with this source in place of its file."""
    with tempfile.TemporaryDirectory() as scratch:
        rtl, out = Path(scratch, "rtl"), Path(scratch, "out")
        rtl.mkdir()
        (rtl / Path(fault.file).name).write_text(source)
        scenario = ROOT / "scenarios" / f"{fault.scenario}.toml"
        command = [options.daqloop, "run", scenario, "--rtl", rtl, "--out", out]
        command += ["--seed", options.seed]
        run = subprocess.run(command, check=False, capture_output=True, text=True)
        if run.returncode not in (0, 1):
            sys.exit(f"{fault.name}: daqloop could not run it:\n{run.stderr}")
        checks = json.loads((out / "result.json").read_text())["checks"]
    return next((f"{c['name']}: {c['detail']}" for c in checks if not c["passed"]), None)


def is_caught(options: argparse.Namespace, fault: Fault) -> bool:
    source = without_assertions((ROOT / "rtl" / fault.file).read_text())
    if fault.rewrite:
        source = edited(source, fault.rewrite)
        if message := first_failure(options, fault, source):
            print(f"{fault.name}: FAILED BEFORE THE FAULT WAS SEEDED\n  {message}", flush=True)
            return False
    message = first_failure(options, fault, edited(source, fault.edits))
    if message is None:
        print(f"{fault.name}: NOT CAUGHT by {fault.scenario}", flush=True)
        return False
    expected = re.match(fault.message, message) is not None
    verdict = "caught" if expected else "ANOTHER MESSAGE THAN EXPECTED"
    print(f"{fault.name}: {verdict}, in {fault.scenario}\n  {message}", flush=True)
    return expected


def main() -> int:
    names = [fault.name for fault in FAULTS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faults", nargs="*", help=f"some of {', '.join(names)}; all by default")
    parser.add_argument("--daqloop", type=Path, default=ROOT / "build/release/bin/daqloop")
    parser.add_argument("--seed", default="1")
    options = parser.parse_args()
    if unknown := set(options.faults) - set(names):
        parser.error(f"there is no fault named {min(unknown)}")
    if not options.daqloop.is_file():
        parser.error(f"{options.daqloop} does not exist: build it, or give --daqloop")
    chosen = [fault for fault in FAULTS if fault.name in (options.faults or names)]
    caught = sum(is_caught(options, fault) for fault in chosen)
    print(f"{caught} of {len(chosen)} faults were caught with the expected message.")
    return 0 if caught == len(chosen) else 1


if __name__ == "__main__":
    sys.exit(main())
