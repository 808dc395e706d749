#pragma once
#include <string>
#include <string_view>

namespace daqloop::sim {

struct BoardShape {
  int stimulus_bits = 0;
  int links = 0;
};

/// Reads a top's ports from the header that Verilator wrote for it. Throws InputError, naming the
/// port, unless they are those that the driver drives.
BoardShape check_ports(std::string_view model_header, const std::string& top);

}  // namespace daqloop::sim
