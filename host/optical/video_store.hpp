#pragma once
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "daqloop/core/bytes.hpp"
#include "daqloop/core/descriptor.hpp"
#include "daqloop/core/optical/video.hpp"

namespace daqloop::host::optical {

using daqloop::optical::Mask;
using daqloop::optical::Region;
using daqloop::optical::Span;

/// How much memory something may take, and where the rest goes.
struct Room {
  std::size_t memory_bytes = 256 << 20;
  std::filesystem::path scratch_folder;  ///< Must exist. Empty for the system's.
};

/// A video that is read and written by regions: in memory while it fits its room, then in a
/// scratch file that has no name. Throws MachineError if that fails. Threads may read at once.
class VideoStore {
 public:
  /// Samples of 1 or 2 bytes are unsigned integers, and those of 4 are floats.
  VideoStore(std::size_t rows, std::size_t columns, std::size_t sample_bytes, Room room);

  [[nodiscard]] std::size_t frames() const { return frames_; }
  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t columns() const { return columns_; }
  [[nodiscard]] std::size_t pixels() const { return rows_ * columns_; }
  [[nodiscard]] std::size_t sample_bytes() const { return sample_bytes_; }
  [[nodiscard]] Region whole(Span frames) const { return {frames, {0, rows_}, {0, columns_}}; }

  /// The video grows to hold the region. What was never written reads as 0.
  void write(const Region& region, ByteView samples);
  void write_floats(const Region& region, std::span<const float> samples);
  void append(ByteView frame) { write(whole({frames_, 1}), frame); }

  void read(const Region& region, MutableBytes samples) const;
  /// Whatever the samples' type.
  [[nodiscard]] std::vector<float> read_floats(const Region& region) const;

 private:
  void grow_to(std::size_t frames);
  void grow_memory(std::size_t size_bytes);
  template <class Move>
  void each_run(const Region& region, std::size_t size_bytes, Move move) const;

  std::size_t rows_;
  std::size_t columns_;
  std::size_t sample_bytes_;
  Room room_;
  std::size_t frames_ = 0;
  struct Unmap {
    std::size_t size_bytes;
    void operator()(std::uint8_t* pages) const;
  };
  std::unique_ptr<std::uint8_t, Unmap> memory_{nullptr, Unmap{0}};
  std::optional<Descriptor> file_;
};

}  // namespace daqloop::host::optical
