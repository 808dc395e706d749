#pragma once
#include "daqloop/reference/board_model.hpp"

namespace daqloop::reference::tcspc {

struct BoardSettings {
  std::uint16_t stream = 0;
  std::uint32_t readings_per_datagram = 3200;
  std::uint32_t readings_per_frame = 1;
  std::uint32_t first_frame = 0;
  std::uint32_t first_sequence = 0;
};

/// The camera's board as docs/tcspc-board.md describes it, one reading at a time.
class CameraBoardModel : public BoardModel {
 public:
  explicit CameraBoardModel(const BoardSettings& settings)
      : settings_(settings), frame_(settings.first_frame), sequence_(settings.first_sequence) {}

  void take(ByteView cycle, bool dropped, std::vector<Bytes>& payloads) override;
  void stop(std::vector<Bytes>& payloads) override;
  [[nodiscard]] std::uint64_t dropped_items() const override { return dropped_; }
  [[nodiscard]] std::optional<Payload> read(ByteView payload) const override;
  [[nodiscard]] std::string name_of_byte(std::size_t offset) const override;

 private:
  [[nodiscard]] Bytes header(std::uint8_t type, std::uint64_t dropped) const;
  void send_data(std::vector<Bytes>& payloads);
  void end_frame(std::vector<Bytes>& payloads);

  BoardSettings settings_;
  std::uint32_t frame_;
  std::uint32_t sequence_;
  std::uint32_t readings_in_frame_ = 0;
  std::uint64_t dropped_in_frame_ = 0;
  std::uint64_t dropped_ = 0;
  Bytes datagram_;
};

}  // namespace daqloop::reference::tcspc
