#pragma once
#include <string>

#include "daqloop/core/error.hpp"

namespace daqloop::test {

/// The message of the InputError that `action` throws; empty if it throws none.
template <class Action>
std::string input_error(Action action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return {};
}

}  // namespace daqloop::test
