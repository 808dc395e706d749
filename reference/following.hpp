#pragma once
#include <string_view>

namespace daqloop::reference {

/// Whether a fault from BoardModel::follow() says only that the payload holds more than the model
/// has made so far. Then, and only then, the payload may be shown again after more stimulus.
inline bool is_not_yet_made(std::string_view fault) {
  return fault.find(", where the model has ") != std::string_view::npos ||
         fault.find(", where the reference has ") != std::string_view::npos;
}

}  // namespace daqloop::reference
