#pragma once
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace daqloop::formats::digitizer {

enum class Format {
  /// CAEN WaveDump binary with headers and 16-bit samples (not the x742's floats): `.dat`.
  kWaveDump,
  kWaveDump2,  ///< CAEN WaveDump 2 binary with headers, one channel or several: `.bin`.
  kCompass,    ///< CAEN CoMPASS binary that starts with 0xCAEx.
  kLecroy,     ///< LeCroy .trc.
  /// WaveDump text; LeCroy, Tektronix and Rigol tables; one column of samples; or a column of times
  /// and one for each channel. Text is held in memory, and may have 64 MiB.
  kText,
  /// One trace, or record x sample. `dt` and `t0` beside the dataset count if they have `units`.
  /// Virtual and external datasets are refused. The HDF5 library itself parses the file.
  kHdf5,
  kNpy,     ///< One trace, or record x sample.
  kInt16,   ///< One trace of bare little-endian samples: `.i16`, `.int16`, `.raw`.
  kUint16,  ///< The same without sign: `.u16`, `.uint16`.
};

struct Selection {
  /// If absent, the file's signature decides, or else its extension. One that contradicts a
  /// signature is refused.
  std::optional<Format> format;
  /// For HDF5 alone. If empty: every channel of LEGEND's layout, or else the only table, or else
  /// the only list.
  std::string dataset;
};

using Codes = std::vector<std::int64_t>;
using Floats = std::vector<double>;  ///< Always finite.
using Samples = std::variant<Codes, Floats>;

/// Volts = gain_v * sample + offset_v. LeCroy states its offset with the other sign.
struct Scale {
  double gain_v = 1;
  double offset_v = 0;
};

/// One channel's record of one trigger. Time never runs on from one trace into the next.
/// What the file does not state is absent.
struct Trace {
  std::uint64_t sample_count = 0;  ///< At least 1.
  /// As the file numbers it (an oscilloscope's CH1 is 1); else by position, from 0.
  int channel = 0;
  std::optional<Scale> scale;
  std::optional<double> period_s;
  std::optional<double> start_s;    ///< The time of sample 0, from this trace's trigger.
  std::optional<double> trigger_s;  ///< The time of the trigger, from the start of the run.
  /// CAEN's counter as stored, wraps and all: ps for CoMPASS, the board's own ticks for WaveDump.
  std::optional<std::uint64_t> timestamp;
};

/// The traces of a file, in its order. A long trace is read in pieces, so that memory does not grow
/// with the length of a binary file. One thread only. Damage is an InputError with the file, place
/// and cause, thrown when it is reached; the reader is of no use after that.
class TraceReader {
 public:
  virtual ~TraceReader() = default;

  /// Moves on, past any samples left unread. Absent at the end. A file with no trace is an error.
  [[nodiscard]] std::optional<Trace> next();
  /// Up to `max_count` further samples of that trace; none once it is used up. All traces of a
  /// channel give the same alternative.
  [[nodiscard]] Samples read(std::size_t max_count);
  void skip(std::size_t max_count);
  /// Goes back before the first trace. With a channel, next() then passes over all others.
  void rewind(std::optional<int> channel = {});

  [[nodiscard]] const std::string& format() const { return format_; }  ///< In words, for reports.
  /// What was assumed or left out, such as a last CAEN event that is cut short. Complete once
  /// next() has reached the end.
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

 protected:
  TraceReader(std::string file_name, std::string format);
  /// Keeps one of each text.
  void warn(const std::string& text);
  [[nodiscard]] bool is_wanted(int channel) const { return channel_.value_or(channel) == channel; }

 private:
  virtual void restart() = 0;
  /// Not called again once it has given none, before restart().
  virtual std::optional<Trace> advance() = 0;
  /// Of the current trace, and always within it.
  virtual Samples fetch(std::uint64_t first, std::size_t count) = 0;

  std::string file_name_;
  std::string format_;
  std::vector<std::string> warnings_;
  std::optional<int> channel_;
  std::uint64_t sample_count_ = 0;
  std::uint64_t position_ = 0;
  bool ended_ = false;
};

/// Throws InputError if the format cannot be told, or a header claims more than the file holds.
std::unique_ptr<TraceReader> open_traces(const std::filesystem::path& path,
                                         const Selection& selection = {});

}  // namespace daqloop::formats::digitizer
