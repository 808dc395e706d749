#include "daqloop/testbench/tcspc/process.hpp"

#include <limits>

#include "daqloop/kernels/tcspc/processor.hpp"
#include "daqloop/testbench/tcspc/process_analysis.hpp"

namespace daqloop::testbench::tcspc {

std::vector<std::uint64_t> sum_pixels(const formats::tcspc::Recording& recording) {
  std::vector<std::uint64_t> decay(recording.bins);
  for (std::size_t start = 0; start < recording.counts.size(); start += recording.bins) {
    for (std::size_t bin = 0; bin < recording.bins; ++bin)
      decay[bin] += recording.counts[start + bin];
  }
  return decay;
}

std::vector<std::uint32_t> narrow_decay(std::span<const std::uint64_t> decay,
                                        const std::filesystem::path& file) {
  for (std::size_t bin = 0; bin < decay.size(); ++bin) {
    if (decay[bin] > std::numeric_limits<std::uint32_t>::max()) {
      throw InputError(
          "{}: bin {}: the summed decay passes 2^32 - 1 counts; use fewer frames or "
          "less input.delay_binning",
          file.string(), bin);
    }
  }
  return {decay.begin(), decay.end()};
}

Findings process(const ProcessJob& job, Parameters& parameters) {
  RecordingAnalysis analysis{formats::tcspc::read_recording(job.file, selection_from(parameters))};
  formats::tcspc::Recording& recording = analysis.recording;
  analysis.summed_decay = sum_pixels(recording);

  Findings findings;
  const bool image = recording.rows * recording.columns > 1;
  findings.notes.push_back(fmt::format(
      "{}: {}{} bins of {:.6g} ns.", recording.format,
      image ? fmt::format("{} rows of {} pixels, ", recording.rows, recording.columns) : "",
      recording.bins, recording.bin_width_ns));
  for (const std::string& warning : recording.warnings)
    findings.notes.push_back(as_warning(warning));
  analysis.response = load_response(recording, parameters, findings.notes);
  analysis.settings = settle_fit(job.file, analysis, parameters, findings.notes);

  const auto fit = [&](const kernels::tcspc::FitSettings& settings,
                       std::span<const std::uint32_t> counts) {
    return kernels::tcspc::fit_histograms(job.backend, settings, counts, recording.bins,
                                          job.threads);
  };
  analysis.summed_fit = fit(analysis.settings, narrow_decay(analysis.summed_decay, job.file))[0];
  analysis.pixel_fits = image ? fit(settings_for_pixels(analysis, findings), recording.counts)
                              : std::vector{analysis.summed_fit};

  findings.checks = check_analysis(analysis);
  describe_analysis(analysis, findings);
  if (parameters.flag("output.histograms")) {
    findings.arrays.push_back({"/histograms",
                               {recording.rows, recording.columns, recording.bins},
                               std::move(recording.counts),
                               "Photons, by row, column and bin"});
  }
  return findings;
}

}  // namespace daqloop::testbench::tcspc
