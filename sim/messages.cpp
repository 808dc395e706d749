#include "daqloop/sim/messages.hpp"

#include "daqloop/core/archive.hpp"

namespace daqloop::sim {

DAQLOOP_ARCHIVE(LinkSettings, rate, latency, stalls, pauses, pause, loss, corruption, duplication,
                reordering, reordering_delay)
DAQLOOP_ARCHIVE(Fate, lost, corrupted, duplicated, reordered)
DAQLOOP_ARCHIVE(WaveformRequest, file, first, last)
DAQLOOP_ARCHIVE(PlatformSetup, library, seed, period, cycle_bytes, links, power_up, waveform,
                mutant)
DAQLOOP_ARCHIVE(RegisterAccess, address, value, is_write, refused)
DAQLOOP_ARCHIVE(LinkFrame, bytes, link)
DAQLOOP_ARCHIVE(Quantum, cycles, stimulus, accesses, host_frames, ends_waveform, coverage, reset,
                finishes)
DAQLOOP_ARCHIVE(Departure, frame, start, end, free, fate, link)
DAQLOOP_ARCHIVE(QuantumReport, now, departures, arrivals, fates, replies, dropped, faults, busy,
                cpu)

Bytes encode(const PlatformSetup& setup) { return pack(setup); }
Bytes encode(const Quantum& quantum) { return pack(quantum); }
Bytes encode(const QuantumReport& report) { return pack(report); }
PlatformSetup decode_setup(ByteView bytes) { return unpack<PlatformSetup>(bytes); }
Quantum decode_quantum(ByteView bytes) { return unpack<Quantum>(bytes); }
QuantumReport decode_report(ByteView bytes) { return unpack<QuantumReport>(bytes); }

}  // namespace daqloop::sim
