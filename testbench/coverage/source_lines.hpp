#pragma once
#include <algorithm>
#include <string_view>
#include <vector>

#include "daqloop/sim/board/definitions.hpp"

namespace daqloop::testbench {

using TokenLines = std::vector<std::vector<std::string_view>>;

/// The tokens of each line of Verilog, without comments. Lines count from 1, so the first is empty.
inline TokenLines tokens_by_line(std::string_view text) {
  TokenLines lines(std::count(text.begin(), text.end(), '\n') + 2);
  std::size_t line = 1;
  const char* counted = text.data();
  for (const std::string_view token : sim::tokens_in(text)) {
    line += std::count(counted, token.data(), '\n');
    counted = token.data();
    lines[line].push_back(token);
  }
  return lines;
}

}  // namespace daqloop::testbench
