#pragma once
#include <algorithm>
#include <span>

namespace daqloop {

/// The value that this share of them lies below. Of two middle values it takes the lower; 0 if
/// there are none. Sorts them in part.
inline double quantile(std::span<double> values, double share) {
  if (values.empty()) return 0;
  const auto place =
      values.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), place, values.end());
  return *place;
}

}  // namespace daqloop
