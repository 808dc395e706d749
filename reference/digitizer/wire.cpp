#include "daqloop/reference/digitizer/wire.hpp"

#include <bit>

#include "daqloop/reference/big_endian.hpp"

namespace daqloop::reference::digitizer {
namespace {

struct Header {
  std::uint32_t kind = 0;
  std::uint32_t channel = 0;
  std::uint32_t flags = 0;
  std::uint32_t count = 0;
  std::uint32_t baseline = 0;
  std::uint64_t timestamp = 0;
  std::uint32_t age = 0;
};

Bytes to_bytes(const Header& header) {
  Bytes bytes;
  bytes.reserve(4 * kRecordHeaderBytes);
  append_big_endian(bytes, header.kind << 4 | header.channel, 1);
  append_big_endian(bytes, header.flags << 10 | header.count, 2);
  append_big_endian(bytes, header.baseline, 3);
  append_big_endian(bytes, header.timestamp, 6);
  append_big_endian(bytes, header.age, 4);
  return bytes;
}

void append_samples(Bytes& bytes, std::span<const std::uint16_t> samples, std::uint32_t adc_bits) {
  std::uint32_t pending = 0;
  std::uint32_t pending_bits = 0;
  for (const std::uint16_t sample : samples) {
    pending = pending << adc_bits | sample;
    for (pending_bits += adc_bits; pending_bits >= 8; pending_bits -= 8) {
      append_big_endian(bytes, pending >> (pending_bits - 8), 1);
    }
  }
  if (pending_bits > 0) append_big_endian(bytes, pending << (8 - pending_bits), 1);
}

}  // namespace

std::vector<Bytes> encode(const Output& output, std::uint32_t channel, const RecordFormat& format) {
  std::vector<Bytes> encoded;
  const auto open = [&](const auto& result, std::uint32_t count, std::uint32_t baseline) -> Bytes& {
    return encoded.emplace_back(
        to_bytes({static_cast<std::uint32_t>(format.mode), channel, result.flags, count, baseline,
                  format.first_timestamp + result.position, result.age}));
  };
  if (format.mode == Mode::peaks) {
    for (const Peak& peak : output.peaks) {
      Bytes& bytes = open(peak, peak.left_out, peak.baseline);
      for (const std::uint32_t sum : peak.sums) append_big_endian(bytes, sum, 3);
    }
  } else if (format.mode == Mode::energy) {
    for (const Energy& energy : output.energies) {
      Bytes& bytes = open(energy, 0, 0);
      append_big_endian(bytes, energy.value, 8);
      append_big_endian(bytes, energy.pulse_number, 4);
      append_big_endian(bytes, energy.train_number, 2);
      append_big_endian(bytes, energy.place, 2);
    }
  } else {
    std::span<const std::uint16_t> samples = output.samples;
    for (const Record& record : output.records) {
      append_samples(open(record, record.samples, record.baseline), samples.first(record.samples),
                     format.adc_bits);
      samples = samples.subspan(record.samples);
    }
  }
  return encoded;
}

Bytes encode(const Gap& gap, std::uint32_t channel) {
  return to_bytes(
      {.kind = kGapKind, .channel = channel, .timestamp = gap.bytes, .age = gap.records});
}

std::int64_t RecordField::value_in(ByteView record) const {
  std::uint64_t value = 0;
  for (std::size_t bit = first_bit; bit < first_bit + bits; ++bit)
    value = value << 1 | (record[bit / 8] >> (7 - bit % 8) & 1U);
  return static_cast<std::int64_t>(value);
}

RecordField first_wrong_field(ByteView sent, ByteView sound, std::size_t offset,
                              std::uint32_t adc_bits) {
  const std::size_t bit =
      8 * offset + std::countl_zero(static_cast<std::uint8_t>(sent[offset] ^ sound[offset]));
  const std::uint8_t kind = sound[0] >> 4;
  const bool is_gap = kind == kGapKind;
  std::vector<std::pair<const char*, std::size_t>> widths = {
      {"kind", 4},
      {"channel", 4},
      {"flags", 6},
      {"count", 10},
      {"baseline", 24},
      {is_gap ? "bytes dropped" : "timestamp", 48},
      {is_gap ? "records dropped" : "age", 32}};
  if (kind == static_cast<std::uint8_t>(Mode::peaks)) {
    for (const char* name : {"y[m-2]", "y[m-1]", "y[m]", "y[m+1]"}) widths.emplace_back(name, 24);
  } else if (kind == static_cast<std::uint8_t>(Mode::energy)) {
    widths.insert(
        widths.end(),
        {{"energy", 64}, {"pulse number", 32}, {"train number", 16}, {"place in the train", 16}});
  }
  std::size_t start = 0;
  for (const auto& [name, bits] : widths) {
    if (bit < start + bits) return {name, start, bits};
    start += bits;
  }
  const std::size_t sample = (bit - start) / adc_bits;
  start += sample * adc_bits;
  if (start + adc_bits > 8 * sound.size()) return {"padding", start, 8 * sound.size() - start};
  return {"sample " + std::to_string(sample), start, adc_bits};
}

}  // namespace daqloop::reference::digitizer
