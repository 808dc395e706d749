#pragma once
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "daqloop/core/digitizer/records.hpp"
#include "daqloop/core/digitizer/settings.hpp"

namespace daqloop::reference::digitizer {

using namespace daqloop::digitizer;

struct Output {
  std::vector<Level> levels;
  std::vector<Record> records;
  std::vector<std::uint16_t> samples;  ///< Of those records, in turn.
  std::vector<Peak> peaks;
  std::vector<Energy> energies;
};

/// Makes the records those of a raw capture.
struct RawCapture {
  std::uint32_t samples = 16'000;
  std::uint32_t every = 64;
};

/// The three algorithms on one channel, sample by sample. Each result is appended to `output` as
/// soon as the samples so far decide it.
class Channel {
 public:
  explicit Channel(const Settings& settings, std::optional<RawCapture> raw = {});
  Channel(Channel&&) noexcept;
  ~Channel();

  /// `gate` is the number of pulses that a gate at this sample announces, which may be 0.
  void take(std::uint16_t code, std::optional<std::uint32_t> gate = {});
  /// Does nothing if no trace is open.
  void end_trace();
  [[nodiscard]] std::uint64_t gates_ignored() const;

  /// The caller may empty its lists at any time.
  [[nodiscard]] Output& output();

 private:
  struct Stages;
  std::unique_ptr<Stages> stages_;
};

/// A whole stream at once. The last trace ends with the codes.
Output run_channel(const Settings& settings, std::span<const std::uint16_t> codes,
                   std::span<const std::uint64_t> trace_ends = {}, std::span<const Gate> gates = {},
                   std::optional<RawCapture> raw = {});

}  // namespace daqloop::reference::digitizer
