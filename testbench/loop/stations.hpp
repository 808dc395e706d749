#pragma once
#include "daqloop/reference/network.hpp"

namespace daqloop::testbench {

// The two ends of the simulated link. These addresses appear inside simulated frames only: the IPs
// are reserved for documentation (RFC 5737), and real sockets stay on loopback.
inline constexpr reference::Station kBoardStation{0x02'da'71'b0'a2'd1, 0xc0'00'02'0a, 50'001};
inline constexpr reference::Station kHostStation{0x06'5e'c3'40'57'e2, 0xc0'00'02'f1, 50'010};

}  // namespace daqloop::testbench
