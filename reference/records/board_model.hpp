#pragma once
#include <deque>
#include <functional>
#include <map>

#include "daqloop/reference/framing.hpp"

namespace daqloop::reference::records {

struct ShellSettings {
  std::size_t record_bytes = 1;
  std::uint64_t records_per_datagram = 1;
  std::uint64_t records_per_frame = 1;
  std::uint16_t stream = 0;
  std::uint32_t first_frame = 0;
  std::uint32_t first_sequence = 0;
  bool follows_board = false;  ///< It learns from the board where the gaps are.
};

/// The model of a records_core. Both append whole records.
struct Core {
  std::function<void(ByteView cycle, Bytes& records)> take;
  std::function<void(Bytes& records)> stop;
};

/// The model of records_shell, as in docs/records-board.md.
class ShellModel : public BoardModel {
 public:
  ShellModel(const ShellSettings& settings, Core core);

  void take(ByteView cycle, bool dropped, std::vector<Bytes>& payloads) override;
  void stop(std::vector<Bytes>& payloads) override;
  std::string follow(const Payload& sent, std::vector<Bytes>& payloads) override;
  [[nodiscard]] bool owes_data() const override;
  [[nodiscard]] std::uint64_t made_items(std::uint64_t /*fed*/) const override {
    return passed_ + unsent();
  }
  [[nodiscard]] std::uint64_t dropped_items() const override { return dropped_; }
  [[nodiscard]] std::optional<Payload> read(ByteView payload) const override {
    return framing_.read(payload);
  }
  [[nodiscard]] std::string name_of_byte(std::size_t offset) const override;

  /// The place of a frame's first record among all the core's, which it then forgets. Nothing if
  /// no record of that frame was sent.
  std::optional<std::uint64_t> take_start_of(std::uint32_t frame);

 private:
  [[nodiscard]] std::uint64_t unsent() const { return unsent_.size() / settings_.record_bytes; }
  /// The records in the next datagram, if it is a full one.
  [[nodiscard]] std::uint64_t room() const;
  void collect(std::vector<Bytes>& payloads);
  Bytes pass(std::uint64_t records);
  void send(std::uint64_t records, std::vector<Bytes>& payloads);
  void end_frame(std::uint64_t dropped, std::vector<Bytes>& payloads);

  ShellSettings settings_;
  Core core_;
  Framing framing_;
  Bytes fresh_;
  std::deque<std::uint8_t> unsent_;
  std::map<std::uint32_t, std::uint64_t> starts_;
  std::uint32_t frame_;
  std::uint64_t passed_ = 0;  // Records sent or dropped.
  std::uint64_t dropped_ = 0;
  std::uint64_t in_frame_ = 0;
  std::uint64_t datagram_start_ = 0;
  bool was_short_ = false;
  bool stopped_ = false;
};

}  // namespace daqloop::reference::records
