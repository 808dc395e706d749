#pragma once
#include <map>
#include <vector>

#include "daqloop/host/header.hpp"
#include "daqloop/reference/network.hpp"

namespace daqloop::testbench {

/// A frame on its way to the board, and what the board must make of it.
struct HostFrame {
  enum class Role {
    acknowledgement,
    arp_request,
    ignored,  ///< A sound datagram for the board that acknowledges nothing.
    dropped,  ///< Not a sound datagram for the board.
  };
  Role role = Role::acknowledgement;
  Bytes bytes;
  std::uint32_t frame = 0;     ///< Whose acknowledgement it is, or stands in for.
  const char* flaw = nullptr;  ///< Of an impostor.
};

/// Frames the host's answers. On request it puts impostors in their place, each with one flaw under
/// a right FCS: a board that takes one stops resending too early, and so is found out.
class Uplink {
 public:
  /// The impostors take their flaws in turn.
  static const std::size_t kFlaws;

  Uplink(host::HeaderLayout layout, const reference::Station& board,
         std::uint64_t impostors_per_end)
      : layout_(std::move(layout)), board_(board), impostors_per_end_(impostors_per_end) {}

  HostFrame answer(ByteView acknowledgement);
  [[nodiscard]] HostFrame arp_request() const;

 private:
  host::HeaderLayout layout_;
  reference::Station board_;
  std::uint64_t impostors_per_end_;
  std::map<std::uint32_t, std::uint64_t> impostors_by_frame_;
  std::size_t impostors_ = 0;
};

}  // namespace daqloop::testbench
