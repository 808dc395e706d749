"""cocotb's side of cocotb_packetizer.py, with the same files in and out as packetizer.cpp.

It is written for speed: the clock is cocotb's C++ one, a single coroutine is both source and sink,
and it touches only the signals that it must.
"""

import os
import struct
import time
from pathlib import Path

import cocotb
from cocotb.clock import Clock
from cocotb.handle import HierarchyObject
from cocotb.triggers import ClockCycles, RisingEdge

FIXED_INPUTS = {  # As packetizer_board.sv ties them.
    "local_mac_i": 0x02_00_00_00_00_01,
    "remote_mac_i": 0x02_00_00_00_00_02,
    "local_ip_i": 0xC612_0001,
    "remote_ip_i": 0xC612_0002,
    "local_port_i": 50000,
    "remote_port_i": 50001,
    "urgent_tvalid_i": 0,
    "raw_valid_i": 0,
    "eth_tready_i": 1,
}


async def play(dut: HierarchyObject, stimulus: bytes) -> list[tuple[int, bytes]]:
    edge = RisingEdge(dut.clk_i)
    in_data, in_keep = dut.payload_tdata_i, dut.payload_tkeep_i
    in_last, in_valid = dut.payload_tlast_i, dut.payload_tvalid_i
    out_data, out_keep = dut.eth_tdata_o, dut.eth_tkeep_o
    out_last, out_valid = dut.eth_tlast_o, dut.eth_tvalid_o
    frames = []
    frame = bytearray()
    driven = None
    for cycle, (data, control) in enumerate(struct.iter_unpack("<QH", stimulus)):
        in_data.value = data
        if control != driven:
            in_valid.value = control >> 9
            in_last.value = control >> 8 & 1
            in_keep.value = control & 0xFF
            driven = control
        await edge
        if out_valid.value:
            word = out_data.value.to_unsigned().to_bytes(8, "little")
            if out_last.value:
                frame += word[: out_keep.value.to_unsigned().bit_length()]
                frames.append((cycle, bytes(frame)))
                frame.clear()
            else:
                frame += word
    return frames


async def time_the_stimulus(dut: HierarchyObject) -> None:
    for name, value in FIXED_INPUTS.items():
        dut[name].value = value
    dut.payload_tvalid_i.value = 0
    dut.rst_i.value = 1
    Clock(dut.clk_i, 6400, "ps", impl="gpi").start(start_high=False)
    await ClockCycles(dut.clk_i, 16)
    dut.rst_i.value = 0
    stimulus = Path(os.environ["STIMULUS_FILE"]).read_bytes()

    started_s = time.process_time()
    frames = await play(dut, stimulus)
    lines = [str(time.process_time() - started_s)]
    lines += [f"{cycle} {frame.hex()}" for cycle, frame in frames]
    Path(os.environ["FRAMES_FILE"]).write_text("\n".join(lines))


test = cocotb.test(time_the_stimulus)
