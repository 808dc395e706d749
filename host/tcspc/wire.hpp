#pragma once
#include "daqloop/host/header.hpp"

namespace daqloop::host::tcspc {

/// Version 1 of the camera's header, as in docs/tcspc-board.md.
inline HeaderLayout header_layout() {
  return {.size_bytes = 24,
          .order = std::endian::big,
          .constants = {{{0, 2}, 0xDA71}, {{2, 1}, 1}},
          .type = {3, 1},
          .data_type = 1,
          .end_type = 2,
          .acknowledgement_type = 3,
          .stream = {4, 2},
          .frame = {8, 4},
          .sequence = {12, 4},
          .offset = {16, 4},
          .dropped = {20, 4},
          .item_bytes = 3};
}

}  // namespace daqloop::host::tcspc
