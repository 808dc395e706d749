#pragma once
#include "daqloop/host/framed_header.hpp"

namespace daqloop::host::tcspc {

inline HeaderLayout header_layout() { return framed_header(0xDA71, 3); }

}  // namespace daqloop::host::tcspc
