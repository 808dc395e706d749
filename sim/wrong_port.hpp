#pragma once
#include <string_view>

namespace daqloop::sim {

/// How a QuantumReport's fault begins if the board does not fit its setup: the input is wrong then,
/// and not the firmware's behaviour.
inline constexpr std::string_view kWrongPort = "the board's top: port ";

}  // namespace daqloop::sim
