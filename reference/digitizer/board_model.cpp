#include "daqloop/reference/digitizer/board_model.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "daqloop/reference/big_endian.hpp"

namespace daqloop::reference::digitizer {
namespace {

constexpr std::uint16_t kMagic = 0xDA72;

std::uint32_t halfword(ByteView cycle, std::size_t index) {
  return cycle[2 * index] | cycle[2 * index + 1] << 8;
}

std::uint64_t timestamp_of(ByteView record) { return read_big_endian(record, 6, 6); }

std::string name_of_record(std::size_t channel, std::uint64_t number, ByteView record) {
  return fmt::format("channel {}, record {} (timestamp {})", channel, number, timestamp_of(record));
}

}  // namespace

DigitizerBoardModel::DigitizerBoardModel(BoardSettings settings, Observer observer)
    : settings_(std::move(settings)),
      observer_(std::move(observer)),
      framing_({kMagic, 1, settings_.stream, settings_.first_frame, settings_.first_sequence}) {
  const bool is_raw = settings_.format.mode == Mode::raw;
  for (const Settings& channel : settings_.channels) {
    inputs_.push_back({Channel(channel, is_raw ? std::optional(settings_.raw) : std::nullopt)});
  }
}

void DigitizerBoardModel::take(ByteView cycle, bool /*dropped*/, std::vector<Bytes>& payloads) {
  const std::size_t ways = settings_.interleaved ? 2 : 1;
  const std::size_t control = inputs_.size() * ways * settings_.lanes;
  const std::size_t valid = cycle[2 * control];
  const std::uint8_t gate_byte = cycle[2 * control + 1];
  const std::size_t gate_at = (gate_byte & 0x80) != 0 ? gate_byte & 0x1F : SIZE_MAX;
  if (gate_at < valid) ++gates_;

  for (std::size_t channel = 0; channel < inputs_.size(); ++channel) {
    if (!is_enabled(channel)) continue;
    Channel& algorithms = inputs_[channel].algorithms;
    for (std::size_t i = 0; i < valid; ++i) {
      const std::size_t converter = channel * ways + i % ways;
      const std::uint32_t word = halfword(cycle, converter * settings_.lanes + i / ways);
      algorithms.take(static_cast<std::uint16_t>(word & ((1U << settings_.format.adc_bits) - 1)),
                      i == gate_at ? std::optional(halfword(cycle, control + 1)) : std::nullopt);
    }
    if (valid < ways * settings_.lanes) algorithms.end_trace();
    collect(channel, payloads);
  }
}

void DigitizerBoardModel::collect(std::size_t channel, std::vector<Bytes>& payloads) {
  Input& input = inputs_[channel];
  Output& output = input.algorithms.output();
  if (output.levels.empty() && output.records.empty() && output.peaks.empty() &&
      output.energies.empty()) {
    return;
  }
  if (observer_) observer_(channel, output);
  for (const Peak& peak : output.peaks) peaks_left_out_ += peak.left_out;
  for (Bytes& record : encode(output, static_cast<std::uint32_t>(channel), settings_.format)) {
    made_bytes_ += record.size();
    if (settings_.follows_board) {
      unsent_bytes_ += record.size();
      input.unsent.push_back(std::move(record));
      continue;
    }
    if (body_.size() + record.size() > settings_.datagram_bytes) send_datagram(payloads);
    body_.insert(body_.end(), record.begin(), record.end());
  }
  output = {};
}

void DigitizerBoardModel::stop(std::vector<Bytes>& payloads) {
  for (std::size_t channel = 0; channel < inputs_.size(); ++channel) {
    inputs_[channel].algorithms.end_trace();
    collect(channel, payloads);
  }
  stopped_ = true;
  if (!body_.empty()) send_datagram(payloads);
  if (unsent_bytes_ == 0 && datagrams_in_frame_ > 0) end_frame(payloads);
}

bool DigitizerBoardModel::owes_data() const {
  return unsent_bytes_ > (stopped_ ? 0 : settings_.datagram_bytes);
}

std::string DigitizerBoardModel::owed_data() const {
  std::string oldest;
  std::uint64_t oldest_timestamp = UINT64_MAX;
  for (std::size_t channel = 0; channel < inputs_.size(); ++channel) {
    const Input& input = inputs_[channel];
    if (input.unsent.empty() || timestamp_of(input.unsent.front()) >= oldest_timestamp) continue;
    oldest_timestamp = timestamp_of(input.unsent.front());
    oldest = name_of_record(channel, input.passed_records + 1, input.unsent.front());
  }
  return oldest;
}

std::string DigitizerBoardModel::follow(const Payload& sent, std::vector<Bytes>& payloads) {
  if (sent.is_end) {
    return fmt::format("an end of frame after {} of {} datagrams{}", datagrams_in_frame_,
                       settings_.datagrams_per_frame,
                       stopped_ ? fmt::format(", with {} bytes unsent", unsent_bytes_) : "");
  }
  if (sent.body.size() > settings_.datagram_bytes) {
    return fmt::format("{} bytes of records, but DATAGRAM_BYTES is {}", sent.body.size(),
                       settings_.datagram_bytes);
  }
  while (body_.size() < sent.body.size()) {
    const bool is_first = body_.empty();
    if (std::string fault = follow_record(sent.body.subspan(body_.size())); !fault.empty()) {
      return fault;
    }
    if (is_first && body_.size() <= room_left_bytes_) {
      return fmt::format("its first record has {} bytes, and the datagram before had room for {}",
                         body_.size(), room_left_bytes_);
    }
  }
  send_datagram(payloads);
  return {};
}

Bytes DigitizerBoardModel::pass_record(Input& input) {
  Bytes record = std::move(input.unsent.front());
  input.unsent.pop_front();
  ++input.passed_records;
  unsent_bytes_ -= record.size();
  return record;
}

std::string DigitizerBoardModel::follow_record(ByteView sent) {
  if (sent.size() < kRecordHeaderBytes) return "it ends inside a record's header";
  const std::uint32_t channel = sent[0] & 0xF;
  if (channel >= inputs_.size()) return fmt::format("a record of channel {}", channel);
  Input& input = inputs_[channel];
  const bool is_gap = sent[0] >> 4 == kGapKind;
  const std::uint64_t number = input.passed_records;
  const auto count = static_cast<std::uint32_t>(is_gap ? read_big_endian(sent, 12, 4) : 1);
  if (count == 0 || count > input.unsent.size()) {
    return fmt::format("channel {}: {} after record {}, where the model has {} more", channel,
                       is_gap ? fmt::format("a gap of {} records", count) : "another", number,
                       input.unsent.size());
  }

  Bytes expected;
  if (is_gap) {
    Gap gap{.records = count};
    for (std::uint32_t i = 0; i < count; ++i) gap.bytes += pass_record(input).size();
    expected = encode(gap, channel);
    input.dropped_records += count;
    dropped_bytes_ += gap.bytes;
    dropped_in_frame_ += gap.bytes;
    made_bytes_ += expected.size();
  } else {
    expected = pass_record(input);
  }
  const auto [found, wanted] =
      std::mismatch(sent.begin(), sent.end(), expected.begin(), expected.end());
  if (wanted == expected.end()) {
    body_.insert(body_.end(), expected.begin(), expected.end());
    return {};
  }
  const std::string record = is_gap
                                 ? fmt::format("channel {}, the gap at record {}", channel, number)
                                 : name_of_record(channel, number + 1, expected);
  if (found == sent.end()) return record + ": the datagram ends inside it";
  const auto offset = static_cast<std::size_t>(found - sent.begin());
  const RecordField field = first_wrong_field(sent, expected, offset, settings_.format.adc_bits);
  if (8 * sent.size() < field.first_bit + field.bits)
    return record + ": the datagram ends inside it";
  return fmt::format("{}: {} is {}, expected {} (byte {})", record, field.name,
                     field.value_in(sent), field.value_in(expected), offset);
}

void DigitizerBoardModel::send_datagram(std::vector<Bytes>& payloads) {
  payloads.push_back(framing_.data(body_));
  room_left_bytes_ = settings_.datagram_bytes - body_.size();
  body_.clear();
  if (++datagrams_in_frame_ == settings_.datagrams_per_frame || (stopped_ && unsent_bytes_ == 0)) {
    end_frame(payloads);
  }
}

void DigitizerBoardModel::end_frame(std::vector<Bytes>& payloads) {
  payloads.push_back(framing_.end(dropped_in_frame_));
  dropped_in_frame_ = datagrams_in_frame_ = 0;
}

std::vector<Counter> DigitizerBoardModel::counters() const {
  const Mode mode = settings_.format.mode;
  const std::uint64_t ways = settings_.interleaved ? 2 : 1;
  std::uint64_t gates_ignored = 0;
  std::vector<Counter> counters;
  for (std::uint32_t channel = 0; channel < inputs_.size(); ++channel) {
    gates_ignored = std::max(gates_ignored, inputs_[channel].algorithms.gates_ignored());
    counters.push_back({fmt::format("RECORDS_DROPPED of channel {}", channel), 0x340 + 4 * channel,
                        inputs_[channel].dropped_records});
  }
  counters.push_back({"BUILD", 0x008,
                      (ways - 1) << 24 | ways * inputs_.size() << 16 | settings_.lanes << 8 |
                          settings_.format.adc_bits});
  counters.push_back({"GATES", 0x300, gates_});
  counters.push_back({"GATES_IGNORED", 0x304, mode == Mode::energy ? gates_ignored : 0});
  counters.push_back({"PEAKS_LEFT_OUT", 0x308, mode == Mode::peaks ? peaks_left_out_ : 0});
  return counters;
}

std::string DigitizerBoardModel::name_of_byte(std::size_t offset) const {
  return offset < Framing::kHeaderBytes ? Framing::name_of_byte(offset) : "a record";
}

}  // namespace daqloop::reference::digitizer
