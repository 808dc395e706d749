#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "daqloop/formats/tcspc/recording.hpp"

namespace daqloop::formats::tcspc {

/// What a file holds, before any binning.
struct CubeShape {
  std::size_t rows = 1;
  std::size_t columns = 1;
  std::size_t bins = 0;
  double bin_width_ns = 0;
  bool last_bin_partial = false;
};

/// Fills a Recording's counts from the file's own coordinates, binning on the way in.
class Cube {
 public:
  /// Sizes `recording`, which must outlive this. Throws InputError over kMaxCubeValues.
  Cube(Recording& recording, std::string file, const CubeShape& shape, const Selection& selection);

  void add(std::size_t row, std::size_t column, std::size_t bin, std::uint32_t count) {
    std::uint32_t& sum =
        recording_.counts[row_offsets_[row] + column_offsets_[column] + bin_offsets_[bin]];
    if (__builtin_add_overflow(sum, count, &sum)) refuse_overflow(bin);
  }

 private:
  [[noreturn]] void refuse_overflow(std::size_t bin) const;

  Recording& recording_;
  std::string file_;
  // Where each coordinate lands in the counts: tables spare three divisions for each photon.
  std::vector<std::uint32_t> row_offsets_;
  std::vector<std::uint32_t> column_offsets_;
  std::vector<std::uint32_t> bin_offsets_;
};

/// The count that a stored number stands for; nothing if it is negative, fractional or too large.
std::optional<std::uint32_t> as_count(double value);

/// `choice`, or 0 without one. Throws InputError, naming `parameter`, if the file has only `count`
/// of `thing` and that is too few.
std::size_t choose(const std::string& file, std::string_view parameter, std::optional<int> choice,
                   std::size_t count, std::string_view thing);
/// For a file of finished histograms: refuses a channel or frame, and returns the chosen curve.
/// Notes in `recording` that there are others.
std::size_t choose_curve(Recording& recording, const std::string& file, const Selection& selection,
                         std::size_t curves);
/// Refuses a bin width from the user that contradicts the one that the file states.
void check_stated_width(const std::string& file, const Selection& selection, double stated_ns);

/// The first and the last, of the file's `frames`.
std::pair<std::size_t, std::size_t> choose_frames(const std::string& file,
                                                  const Selection& selection, std::size_t frames);

}  // namespace daqloop::formats::tcspc
