#pragma once
#include <filesystem>
#include <map>

#include "daqloop/kernels/backend.hpp"
#include "daqloop/sim/board/builder.hpp"
#include "daqloop/testbench/result.hpp"

namespace daqloop::testbench {

/// What a chain's loop is given.
struct Trial {
  Parameters& parameters;
  kernels::Backend backend = kernels::Backend::cpu;
  std::filesystem::path rtl_folder;  ///< The user's modules; empty for none.
  std::filesystem::path capture;     ///< A pcap file to write; empty for none.
};

}  // namespace daqloop::testbench
