#include "daqloop/testbench/live/meter.hpp"

#include "daqloop/report/figure.hpp"

namespace daqloop::testbench {

void Meter::show(const Totals& totals) {
  constexpr std::size_t kMostSamples = 1024;
  shown_at_ = Clock::now();
  const Sample now{std::chrono::duration<double>(shown_at_ - started_).count(), totals};
  const auto per_second = [&](std::uint64_t Totals::*count) {
    return static_cast<double>(totals.*count - shown_.totals.*count) / (now.time_s - shown_.time_s);
  };
  const std::string line = fmt::format(
      "{:7.1f} s {:7.3f} Gbit/s {:8.0f} datagrams/s | {} frames, {} incomplete | {} datagrams "
      "lost, {} in the socket\n",
      now.time_s, 8e-9 * per_second(&Totals::payload_bytes), per_second(&Totals::datagrams),
      totals.frames, totals.incomplete_frames, totals.lost, totals.overflows);
  std::fputs(line.c_str(), stderr);
  shown_ = now;

  if (++lines_ % lines_per_sample_ == 0) history_.push_back(now);
  if (history_.size() <= kMostSamples) return;
  for (std::size_t i = 0; i <= kMostSamples / 2; ++i) history_[i] = history_[2 * i];
  history_.resize(kMostSamples / 2 + 1);
  lines_per_sample_ *= 2;
}

void Meter::add_figure(Findings& findings) const {
  if (history_.size() < 3) return;
  report::Series rate;
  report::Series lost;
  for (std::size_t i = 1; i < history_.size(); ++i) {
    const auto& [time_s, totals] = history_[i];
    const Sample& before = history_[i - 1];
    rate.x.push_back(time_s);
    rate.y.push_back(8e-9 *
                     static_cast<double>(totals.payload_bytes - before.totals.payload_bytes) /
                     (time_s - before.time_s));
    lost.y.push_back(static_cast<double>(totals.lost));
  }
  lost.x = rate.x;
  findings.svg_figures.push_back(report::to_svg(
      report::Plot{"What came in",
                   {"Time (s)"},
                   {{{"Payload (Gbit/s)"}, {rate}}, {{"Datagrams lost so far"}, {lost}}}}));
}

}  // namespace daqloop::testbench
