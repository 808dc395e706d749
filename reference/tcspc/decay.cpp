#include <cmath>

#include "daqloop/reference/tcspc/fits.hpp"

namespace daqloop::reference::tcspc {

double Decay::expected(double x) const {
  double decaying = 0;
  for (int k = 0; k < exponentials; ++k) decaying += beta.at(k) * std::exp(alpha.at(k) * x);
  return mu + decaying;
}

bool Decay::decays() const {
  for (int k = 0; k < exponentials; ++k) {
    if (!(alpha.at(k) < 0 && beta.at(k) > 0 && std::isfinite(alpha.at(k) * beta.at(k)))) {
      return false;
    }
  }
  return std::isfinite(mu);
}

}  // namespace daqloop::reference::tcspc
