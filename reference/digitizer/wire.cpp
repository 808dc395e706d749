#include "daqloop/reference/digitizer/wire.hpp"

#include <array>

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

std::string name_of_record_byte(ByteView record, std::size_t offset, std::uint32_t adc_bits) {
  using Field = std::pair<std::size_t, const char*>;  // With the offset of the next.
  const std::uint8_t kind = record[0] >> 4;
  const bool is_gap = kind == kGapKind;
  for (const auto& [end, name] :
       {Field{1, "kind and channel"}, Field{2, "flags"}, Field{3, "count"}, Field{6, "baseline"},
        Field{12, is_gap ? "bytes dropped" : "timestamp"},
        Field{16, is_gap ? "records dropped" : "age"}}) {
    if (offset < end) return name;
  }
  offset -= kRecordHeaderBytes;
  if (kind == static_cast<std::uint8_t>(Mode::peaks)) {
    return std::array{"y[m-2]", "y[m-1]", "y[m]", "y[m+1]"}.at(offset / 3);
  }
  if (kind != static_cast<std::uint8_t>(Mode::energy)) {
    return "sample " + std::to_string((8 * offset + 7) / adc_bits);
  }
  if (offset < 12) return offset < 8 ? "energy" : "pulse number";
  return offset < 14 ? "train number" : "place in the train";
}

}  // namespace daqloop::reference::digitizer
