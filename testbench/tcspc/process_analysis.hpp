#pragma once
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "daqloop/core/parameters.hpp"
#include "daqloop/formats/tcspc/recording.hpp"
#include "daqloop/kernels/tcspc/fit.hpp"
#include "daqloop/testbench/result.hpp"

// The steps of process_file().
namespace daqloop::testbench::tcspc {

/// A recording and its fits.
struct RecordingAnalysis {
  formats::tcspc::Recording recording;
  std::vector<std::uint64_t> summed_decay;
  kernels::tcspc::FitSettings settings;
  kernels::tcspc::Fit summed_fit{};
  std::vector<kernels::tcspc::Fit> pixel_fits;
};

formats::tcspc::Selection selection_from(const Parameters& parameters);

/// The sum over the pixels.
std::vector<std::uint64_t> sum_pixels(const formats::tcspc::Recording& recording);
/// As the kernels take it. Throws InputError if a bin does not fit.
std::vector<std::uint32_t> narrow_decay(std::span<const std::uint64_t> decay,
                                        const std::filesystem::path& file);

/// Settles the window and the phasor's period and calibration, and says how in `notes`.
kernels::tcspc::FitSettings settle_fit(const std::filesystem::path& file,
                                       const RecordingAnalysis& analysis, Parameters& parameters,
                                       std::vector<std::string>& notes);

std::vector<Check> check_analysis(const RecordingAnalysis& analysis);

/// Adds the metrics, notes, arrays, table and figures.
void describe_analysis(const RecordingAnalysis& analysis, Findings& findings);

}  // namespace daqloop::testbench::tcspc
