#include "daqloop/testbench/tcspc/judge.hpp"

#include <algorithm>
#include <numeric>

#include "daqloop/reference/tcspc/counting.hpp"

namespace daqloop::testbench::tcspc {

CameraJudge::CameraJudge(kernels::Backend backend,
                         const kernels::tcspc::ProcessorSettings& settings, std::size_t open_frames,
                         FrameBook& frames, std::vector<std::unique_ptr<Examiner>> examiners)
    : frames_(frames),
      examiners_(std::move(examiners)),
      reference_(reference::tcspc::kPixels * reference::tcspc::kBins),
      pipeline_(backend, settings, open_frames,
                [this](const host::Frame& frame, const kernels::tcspc::FrameResult& result) {
                  judge(frame, result);
                }) {}

void CameraJudge::judge(const host::Frame& frame, const kernels::tcspc::FrameResult& result) {
  std::fill(reference_.begin(), reference_.end(), 0);
  reference::tcspc::count_readings(frames_.take(frame), reference_);
  readings_ = std::accumulate(result.counts.begin(), result.counts.end(), readings_);
  for (const auto& examiner : examiners_) examiner->examine({frame.number, result, reference_});
}

std::uint64_t CameraJudge::conclude(Findings& findings) {
  pipeline_.drain();
  for (const auto& examiner : examiners_) examiner->conclude(findings);
  return readings_;
}

}  // namespace daqloop::testbench::tcspc
