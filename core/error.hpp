#pragma once
#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace daqloop {

/// The user's command or file is wrong: exit status 2. Reads "FILE: PLACE: CAUSE".
class InputError : public std::runtime_error {
 public:
  template <class... Args>
  explicit InputError(fmt::format_string<Args...> text, Args&&... args)
      : std::runtime_error(fmt::format(text, std::forward<Args>(args)...)) {}
};

/// The machine lacks something (a GPU, a tool, disk space): exit status 3. Says how to fix it.
class MachineError : public std::runtime_error {
 public:
  template <class... Args>
  explicit MachineError(fmt::format_string<Args...> text, Args&&... args)
      : std::runtime_error(fmt::format(text, std::forward<Args>(args)...)) {}
};

}  // namespace daqloop
