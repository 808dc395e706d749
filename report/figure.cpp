#include "daqloop/report/figure.hpp"

#include "daqloop/report/draw.hpp"

namespace daqloop::report {

std::string to_svg(const Figure& figure) {
  return std::visit([](const auto& content) { return draw(content); }, figure);
}

}  // namespace daqloop::report
