#pragma once
#include <deque>
#include <functional>

#include "daqloop/reference/digitizer/wire.hpp"
#include "daqloop/reference/framing.hpp"

namespace daqloop::reference::digitizer {

struct BoardSettings {
  RecordFormat format;
  std::uint32_t lanes = 8;
  bool interleaved = false;
  std::vector<Settings> channels;
  std::uint32_t enabled = 0xFF;  ///< A bit for each channel.
  RawCapture raw = {};
  std::uint16_t stream = 1;
  std::uint32_t datagram_bytes = 9600;
  std::uint32_t datagrams_per_frame = 64;
  std::uint32_t first_frame = 0;
  std::uint32_t first_sequence = 0;
  /// Takes the channels' order, and the drops, from a board. Otherwise it sends in the order in
  /// which records are made, and drops nothing.
  bool follows_board = false;
};

class DigitizerBoardModel : public BoardModel {
 public:
  /// Sees each enabled channel's results of all three algorithms, as they are made.
  using Observer = std::function<void(std::size_t channel, const Output&)>;

  explicit DigitizerBoardModel(BoardSettings settings, Observer observer = {});

  void take(ByteView cycle, bool dropped, std::vector<Bytes>& payloads) override;
  void stop(std::vector<Bytes>& payloads) override;
  std::string follow(const Payload& sent, std::vector<Bytes>& payloads) override;
  [[nodiscard]] bool owes_data() const override;
  [[nodiscard]] std::string owed_data() const override;

  [[nodiscard]] std::uint64_t made_items(std::uint64_t /*fed*/) const override {
    return made_bytes_;
  }
  [[nodiscard]] std::uint64_t dropped_items() const override { return dropped_bytes_; }
  [[nodiscard]] std::vector<Counter> counters() const override;
  [[nodiscard]] std::optional<Payload> read(ByteView payload) const override {
    return framing_.read(payload);
  }
  [[nodiscard]] std::string name_of_byte(std::size_t offset) const override;

 private:
  struct Input {
    Channel algorithms;
    std::deque<Bytes> unsent = {};
    std::uint64_t passed_records = 0;  ///< Sent or dropped.
    std::uint64_t dropped_records = 0;
  };
  [[nodiscard]] bool is_enabled(std::size_t channel) const {
    return (settings_.enabled >> channel & 1) != 0;
  }
  void collect(std::size_t channel, std::vector<Bytes>& payloads);
  Bytes pass_record(Input& input);
  /// Appends the record that `sent` starts with to the open datagram, or says what is wrong with
  /// it.
  std::string follow_record(ByteView sent);
  void send_datagram(std::vector<Bytes>& payloads);
  void end_frame(std::vector<Bytes>& payloads);

  BoardSettings settings_;
  Observer observer_;
  Framing framing_;
  std::vector<Input> inputs_;
  Bytes body_;                       // Of the open datagram.
  std::size_t room_left_bytes_ = 0;  // In the datagram before it.
  std::uint32_t datagrams_in_frame_ = 0;
  std::uint64_t dropped_in_frame_ = 0;
  std::uint64_t unsent_bytes_ = 0;
  std::uint64_t made_bytes_ = 0;
  std::uint64_t dropped_bytes_ = 0;
  std::uint64_t gates_ = 0;
  std::uint64_t peaks_left_out_ = 0;
  bool stopped_ = false;
};

}  // namespace daqloop::reference::digitizer
