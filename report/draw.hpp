#pragma once
#include <string>

#include "daqloop/report/figure.hpp"

// The two halves of to_svg().
namespace daqloop::report {

std::string draw(const Plot& plot);
std::string draw(const Image& image);

}  // namespace daqloop::report
