#pragma once
#include <functional>

#include "daqloop/core/parameters.hpp"
#include "daqloop/kernels/backend.hpp"

namespace daqloop::testbench {

struct Bench;
class FrameBook;

/// Makes a Bench, whose judge takes each frame's expected bytes from `frames`.
using Prepare =
    std::function<Bench(Parameters& parameters, kernels::Backend backend, FrameBook& frames)>;

}  // namespace daqloop::testbench
