#include "rtl/digitizer/rig.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace daqloop::test::digitizer {
namespace {

constexpr std::uint32_t kStreamNumber = 0x5EC7;
constexpr std::uint32_t kHeaderBytes = 24;
constexpr std::uint8_t kData = 1, kEnd = 2, kAck = 3, kGap = 5;

void require_equal(std::uint64_t found, std::uint64_t wanted, const std::string& what) {
  if (found == wanted) return;
  throw std::runtime_error(fmt::format("{} is {}, not {}", what, found, wanted));
}

std::size_t record_bytes(const Bytes& payload, std::size_t at, std::uint32_t bits) {
  switch (payload.at(at) >> 4) {
    case 3: return 28;
    case 4: return 32;
    default: return 16 + (get(payload, at + 1, 2) % 1024 * bits + 7) / 8;
  }
}

std::uint64_t gap_bytes(const Bytes& gap) {
  return std::uint64_t{get(gap, 6, 2)} << 32 | get(gap, 8, 4);
}

}  // namespace

sim::BoardRecipe Shape::recipe() const {
  sim::BoardRecipe recipe{"digitizer_board", {"stream", "net", "digitizer"}};
  for (const auto& [name, field] : {std::pair{"AdcBits", &Shape::bits},
                                    {"Lanes", &Shape::lanes},
                                    {"Converters", &Shape::converters},
                                    {"Interleaved", &Shape::interleaved},
                                    {"FifoDepth", &Shape::fifo_depth},
                                    {"MaxPayloadBytes", &Shape::payload_bytes}}) {
    if (this->*field != Shape{}.*field) recipe.parameters[name] = this->*field;
  }
  return recipe;
}

Signal Signal::part(std::uint64_t begin, std::uint64_t end) const {
  Signal result;
  for (const std::vector<std::uint16_t>& channel : codes) {
    result.codes.emplace_back(channel.data() + begin, channel.data() + end);
  }
  for (const Gate& gate : gates) {
    if (gate.position < begin || gate.position >= end) continue;
    result.gates.push_back({gate.position - begin, gate.pulses});
  }
  return result;
}

Rig::Rig(const Shape& board_shape, DaqloopBoardConfig config)
    : shape(board_shape), bench(shape.recipe(), config), random_(config.seed, "ignored bits") {
  bench.on_frame = [this](const SentFrame& frame) { take(frame); };
}

Settings Rig::settings_of(std::uint32_t channel) const {
  Settings settings = setup_.settings;
  settings.full_scale = shape.full_scale();
  settings.clock_samples = shape.clock_samples();
  settings.negative = (setup_.negative >> channel & 1) != 0;
  settings.factor -= std::min(channel, settings.factor - 1);
  return settings;
}

void Rig::configure(const Configuration& setup) {
  setup_ = setup;
  order.clear();
  if (setup.datagram_bytes == 0) setup_.datagram_bytes = shape.payload_bytes - kHeaderBytes;
  Settings& s = setup_.settings;
  s.merge_gap = std::max(s.merge_gap, shape.clock_samples());
  bench.set_addresses();
  const auto write_from = [&](std::uint32_t address, const std::vector<std::uint32_t>& values) {
    for (const std::uint32_t value : values)
      bench.write(std::exchange(address, address + 4), value);
  };
  write_from(kStream, {kStreamNumber, setup_.datagram_bytes, setup.datagrams_per_frame});
  write_from(kMode, {static_cast<std::uint32_t>(setup.mode),
                     ~setup.disabled & ((1U << shape.channels()) - 1), setup.negative,
                     static_cast<std::uint32_t>(setup.first_timestamp),
                     static_cast<std::uint32_t>(setup.first_timestamp >> 32)});
  write_from(0x220, {s.block_bits, s.gain, s.minimum,
                     (s.baseline_is_fixed ? 1U << 24 : 0) | s.fixed_baseline});
  write_from(0x240,
             {s.consecutive, s.pre, s.post, s.merge_gap, setup.raw.samples, setup.raw.every});
  write_from(0x260, {s.smoothing, s.hysteresis});
  write_from(0x280, {s.delay, s.period, s.pulses, s.noise.stop << 16 | s.noise.start,
                     s.pulse.stop << 16 | s.pulse.start});
  for (std::uint32_t c = 0; c < shape.channels(); ++c) {
    bench.write(kCalibration + 4 * c, s.shift << 24 | settings_of(c).factor);
  }
}

void Rig::await_status(std::uint32_t mask, std::uint32_t value) {
  for (int polls = 0; (bench.read(kStatus) & mask) != value; ++polls) {
    if (polls > 100'000) throw std::runtime_error("STATUS is stuck");
  }
}

void Rig::start() {
  bench.write(kControl, 1);
  await_status(1, 1);
}

void Rig::stop() {
  bench.write(kControl, 0);
  await_status(3, 0);
}

void Rig::reset(std::uint64_t cycles) {
  bench.reset(cycles);
  totals = {};
  framing_ = {};
  sequence_ = short_frames_ = 0;
  ends_.clear();
  received_ = {};
}

void Rig::queue(const Signal& signal) {
  const std::uint64_t width = shape.clock_samples();
  const std::size_t cycle_bytes = bench.info().stimulus_bytes;
  const std::uint64_t pause = ((16U << setup_.settings.block_bits) + 1024) / width + 64;
  std::vector<std::uint64_t> ends = signal.trace_ends;
  ends.push_back(signal.codes[0].size());
  auto gate = signal.gates.begin();
  std::uint64_t at = 0;
  for (const std::uint64_t end : ends) {
    if (at != 0) bench.stimulate(Bytes(pause * cycle_bytes));
    while (at < end) {
      const std::uint64_t count = std::min(width, end - at);
      Bytes cycle = random_bytes(random_, cycle_bytes);
      for (std::uint64_t i = 0; i < count * shape.channels(); ++i) {
        const std::uint64_t channel = i / count, n = i % count;
        const std::uint64_t converter = (channel << shape.interleaved) + (n & shape.interleaved);
        std::uint8_t* lane = &cycle[2 * (converter * shape.lanes + (n >> shape.interleaved))];
        const std::uint32_t code = signal.codes[channel][at + n] | lane[1] << shape.bits;
        lane[0] = static_cast<std::uint8_t>(code);
        lane[1] = static_cast<std::uint8_t>(code >> 8);
      }
      std::uint8_t* tags = &cycle[cycle_bytes - 4];
      tags[0] = static_cast<std::uint8_t>(count);
      tags[1] &= 0x7F;
      if (gate != signal.gates.end() && gate->position < at + count) {
        tags[1] = static_cast<std::uint8_t>(0x80 | (gate->position - at));
        tags[2] = static_cast<std::uint8_t>(gate->pulses);
        tags[3] = static_cast<std::uint8_t>(gate->pulses >> 8);
        ++gate;
      }
      bench.stimulate(cycle);
      at += count;
    }
  }
}

void Rig::expect(const Signal& signal) {
  ++runs_;
  totals.gates += signal.gates.size();
  for (std::uint32_t c = 0; c < shape.channels(); ++c) {
    reference::digitizer::Channel model(
        settings_of(c), setup_.mode == Mode::raw ? std::optional(setup_.raw) : std::nullopt);
    auto gate = signal.gates.begin();
    for (std::uint64_t n = 0; n < signal.codes[c].size(); ++n) {
      if (std::ranges::binary_search(signal.trace_ends, n)) model.end_trace();
      const bool has_gate = gate != signal.gates.end() && gate->position == n;
      model.take(signal.codes[c][n], has_gate ? std::optional(gate++->pulses) : std::nullopt);
    }
    model.end_trace();
    if (c == 0 && setup_.mode == Mode::energy) totals.gates_ignored += model.gates_ignored();
    if ((setup_.disabled >> c & 1) != 0) continue;
    for (const Peak& peak : model.output().peaks) {
      if (setup_.mode == Mode::peaks) totals.peaks_left_out += peak.left_out;
    }
    for (Bytes& record :
         encode(model.output(), c, {setup_.mode, shape.bits, setup_.first_timestamp})) {
      due_[c].push_back(std::move(record));
    }
  }
}

void Rig::take(const SentFrame& frame) {
  Bytes payload(frame.bytes.begin() + kPayloadAt, frame.bytes.end() - 4);
  if (frame.bytes != udp_frame(kBoard, kHost, payload)) throw std::runtime_error("a bad frame");
  const bool is_end = payload.at(3) == kEnd;
  if (is_end && !ends_.insert(payload).second) return;  // A resend.

  Bytes header = {0xDA, 0x72, 1, is_end ? kEnd : kData};
  put(header, kStreamNumber << 16, 4);
  put(header, totals.frames << 32 | sequence_, 8);
  put(header, std::uint64_t{framing_.offset} << 32 | (is_end ? framing_.dropped : 0), 8);
  for (std::size_t i = 0; i < kHeaderBytes; ++i) {
    require_equal(payload.at(i), header[i], fmt::format("header byte {}", i));
  }
  if (!is_end) return take_records(payload);

  require_equal(payload.size(), kHeaderBytes, "the length of an end of frame");
  if (framing_.datagrams == 0) throw std::runtime_error("an empty frame");
  if (framing_.datagrams != setup_.datagrams_per_frame) ++short_frames_;
  framing_ = {};
  ++totals.frames;
  payload[3] = kAck;
  bench.receive(udp_frame(kHost, kBoard, payload));
}

void Rig::take_records(const Bytes& payload) {
  const auto bytes = static_cast<std::uint32_t>(payload.size() - kHeaderBytes);
  if (bytes > setup_.datagram_bytes || ++framing_.datagrams > setup_.datagrams_per_frame) {
    throw std::runtime_error("a datagram or a frame is too long");
  }
  if (record_bytes(payload, kHeaderBytes, shape.bits) <= framing_.room_bytes) {
    throw std::runtime_error("a record had room in the datagram before");
  }
  for (std::size_t at = kHeaderBytes; at < payload.size();) {
    const std::size_t end = at + record_bytes(payload, at, shape.bits);
    if (end > payload.size()) throw std::runtime_error("a record is not whole");
    const Bytes record(payload.data() + at, payload.data() + end);
    if (record[0] >> 4 == kGap) framing_.dropped += static_cast<std::uint32_t>(gap_bytes(record));
    order.push_back(record[0] % 16);
    received_.at(order.back()).push_back(record);
    at = end;
  }
  ++sequence_;
  framing_.offset += bytes;
  framing_.room_bytes = setup_.datagram_bytes - bytes;
  totals.bytes_sent += bytes;
}

void Rig::compare_channel(std::uint32_t channel) {
  const std::vector<Bytes> due = std::exchange(due_[channel], {});
  std::size_t next = 0;
  bool after_gap = false;
  for (const Bytes& record : std::exchange(received_[channel], {})) {
    Bytes wanted = next < due.size() ? due[next] : Bytes{};
    const bool is_gap = record[0] >> 4 == kGap && !after_gap;
    if (is_gap) {
      Gap gap{.records = std::max(get(record, 12, 4), 1U)};
      for (std::uint32_t i = 0; i < gap.records; ++i) gap.bytes += due.at(next++).size();
      wanted = reference::digitizer::encode(gap, channel);
      ++totals.gaps;
      totals.bytes_dropped += gap.bytes;
      totals.records_dropped[channel] += gap.records;
    } else {
      ++next;
      ++totals.records;
      totals.flags |= record[1] >> 2;
    }
    if (record != wanted) {
      throw std::runtime_error(fmt::format("record {} of channel {} is\n{:02x}, not\n{:02x}",
                                           next - 1, channel, fmt::join(record, ""),
                                           fmt::join(wanted, "")));
    }
    after_gap = is_gap;
  }
  require_equal(next, due.size(), fmt::format("the number of records of channel {}", channel));
  require_equal(bench.read(kRecordsDropped + 4 * channel), totals.records_dropped[channel],
                "RECORDS_DROPPED");
}

void Rig::compare() {
  for (std::uint32_t c = 0; c < shape.channels(); ++c) compare_channel(c);
  require_equal(framing_.datagrams, 0, "the number of datagrams after the last end of frame");
  if (std::exchange(short_frames_, 0) > std::exchange(runs_, 0)) {
    throw std::runtime_error("a frame ended early, without a stop");
  }
  for (const auto& [address, value] :
       std::map<std::uint32_t, std::uint64_t>{{kBytesSent, totals.bytes_sent},
                                              {kBytesDropped, totals.bytes_dropped},
                                              {kFrames, totals.frames},
                                              {kAcksMatched, totals.frames},
                                              {kGates, totals.gates},
                                              {kGatesIgnored, totals.gates_ignored},
                                              {kPeaksLeftOut, totals.peaks_left_out}}) {
    require_equal(bench.read(address), value, fmt::format("register {:#x}", address));
  }
  const std::uint32_t high_water = bench.read(kFifoHighWater);
  const std::uint32_t least = totals.gaps != 0 ? shape.fifo_depth - 1 : totals.records != 0 ? 1 : 0;
  require_equal(high_water, std::clamp(high_water, least, shape.fifo_depth), "FIFO_HIGH_WATER");
}

void Rig::run(const Configuration& setup, const Signal& signal) {
  configure(setup);
  start();
  queue(signal);
  bench.run_out_stimulus();
  stop();
  expect(signal);
  compare();
}

}  // namespace daqloop::test::digitizer
