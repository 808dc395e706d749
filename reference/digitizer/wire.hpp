#pragma once
#include <cstdint>
#include <string>
#include <vector>

#include "daqloop/core/bytes.hpp"
#include "daqloop/reference/digitizer/channel.hpp"

namespace daqloop::reference::digitizer {

inline constexpr std::size_t kRecordHeaderBytes = 16;
inline constexpr std::uint8_t kGapKind = 5;

struct RecordFormat {
  Mode mode = Mode::suppressed;
  std::uint32_t adc_bits = 12;
  std::uint64_t first_timestamp = 0;
};

/// The bytes of each result that the board sends in this mode, as in docs/digitizer-board.md.
std::vector<Bytes> encode(const Output& output, std::uint32_t channel, const RecordFormat& format);
Bytes encode(const Gap& gap, std::uint32_t channel);

/// What the byte at this place in a sound record belongs to, for messages.
std::string name_of_record_byte(ByteView record, std::size_t offset, std::uint32_t adc_bits);

}  // namespace daqloop::reference::digitizer
