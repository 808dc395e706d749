// What the parts of the driver share. Each part has the same steps for a clock cycle:
//   drive()   sets its inputs for the coming edge; it may be repeated, and draws nothing;
//   sample()  looks at the settled pins just before the edge, and moves on.
// So a run depends on the seed and the inputs' times, not on how it is cut into calls.
#pragma once
#include <bit>
#include <cstdint>
#include <cstring>
#include <string>

#include "Vboard.h"
#include "board_shape.hpp"  // The builder writes it: kStimulusBits and kLinks.

namespace daqloop::driver {

static_assert(std::endian::native == std::endian::little, "ports are copied as bytes");

/// A rule was broken at the pins, or the simulation cannot go on.
struct Fault {
  std::string text;
};

/// Verilator gives a port an integer or an array type, by its width. These work with either.
template <class Lane, class Port>
Lane lane_of(const Port& port, unsigned link) {
  Lane lane{};
  std::memcpy(&lane, reinterpret_cast<const char*>(&port) + link * sizeof lane, sizeof lane);
  return lane;
}

template <class Lane, class Port>
void set_lane(Port& port, unsigned link, Lane lane) {
  std::memcpy(reinterpret_cast<char*>(&port) + link * sizeof lane, &lane, sizeof lane);
}

inline bool bit_of(CData port, unsigned link) { return (port >> link & 1) != 0; }

inline void set_bit(CData& port, unsigned link, bool value) {
  port = static_cast<CData>((port & ~(1U << link)) | static_cast<unsigned>(value) << link);
}

}  // namespace daqloop::driver
