#pragma once
#include <bit>
#include <functional>
#include <memory>
#include <optional>

#include "daqloop/host/header.hpp"
#include "daqloop/host/transport.hpp"
#include "daqloop/testbench/chain.hpp"

namespace daqloop::testbench {

/// What a receiver has counted so far. In datagrams, unless the name says otherwise.
struct StreamCounts {
  std::uint64_t data = 0;  ///< Well-formed data of the stream, whatever became of them.
  std::uint64_t ends = 0;
  std::uint64_t other_streams = 0;
  std::uint64_t delivered = 0;
  std::uint64_t duplicates = 0;
  /// Copies, of ends too, whose bytes differ from the first's. Absent if they count as discarded.
  std::optional<std::uint64_t> conflicts;
  std::uint64_t lost = 0;
  std::uint64_t discarded = 0;  ///< They came, but found no place in a frame.
  std::uint64_t joined = 0;     ///< Of a frame that began before the receiver did.
  std::uint64_t frames = 0;
  std::uint64_t incomplete_frames = 0;
  std::uint64_t restarts = 0;
  std::uint64_t sent_items = 0;  ///< These two: as the ends of frame state them.
  std::uint64_t items_dropped_by_board = 0;
};

/// A chain's production receiver, and what lies behind it. It is never told the time, so frames
/// close when they are whole or their room is needed, and results depend on the order alone.
class Station {
 public:
  enum class Kind { ours, other_stream, malformed };

  virtual ~Station() = default;
  [[nodiscard]] virtual std::size_t ports() const { return 1; }
  /// `start` holds the header, if the datagram is long enough for one.
  [[nodiscard]] virtual Kind kind_of(ByteView start, std::size_t size_bytes) const = 0;
  virtual host::Transport::Batch poll(std::chrono::milliseconds wait) = 0;
  virtual void close_frames() = 0;
  [[nodiscard]] virtual StreamCounts counts() const = 0;
  /// Adds the kernels' checks, metrics and figures. Only called if a frame was delivered.
  virtual void conclude(Findings& findings) = 0;
};

struct StationJob {
  enum class Purpose {
    store,  ///< Runs the kernels on data of unknown truth, and keeps the results.
    count,  ///< Runs no kernel: the datagrams are recorded, and held against a scenario later.
    ramp    ///< Runs the kernels, and is never concluded.
  };
  Purpose purpose;
  Parameters& parameters;  ///< Outlives the station, which writes derived values back.
  bool has_scenario;
  kernels::Backend backend;
  std::filesystem::path data_file;  ///< To write, if the results are too large for arrays.
};

/// How a scenario's datagrams become those of the next frames, for a stream without end.
struct Repetition {
  struct Counter {
    host::Field field;
    std::uint64_t step = 0;
  };
  std::endian order = std::endian::big;
  std::vector<Counter> counters;
};

/// A capture's datagrams to these ports, or to all if there are none.
struct Recorded {
  std::filesystem::path file;
  std::vector<std::uint16_t> ports = {};
};

/// `port` counts the receiver's, from 0.
using Emit = std::function<void(std::size_t port, ByteView payload)>;

/// What `send` and `receive` need of a chain.
struct LiveChain {
  /// The starts of the names of those parameters that have an effect with no scenario.
  std::vector<std::string> settings;
  /// Further parameters for that case. They replace a scenario's of the same name.
  ParameterTable parameters;
  /// For a capture whose chain is not named. May be null.
  std::function<bool(ByteView payload)> recognizes;

  std::function<std::unique_ptr<Station>(const StationJob&, host::Transport&)> station;
  /// Plays a scenario through the bit-exact model.
  std::function<Repetition(Parameters&, kernels::Backend, const Emit&)> render;
  /// Takes recorded datagrams through the kernels, and holds all against the scenario.
  std::function<void(Parameters&, kernels::Backend, const Recorded&, Findings&)> verify;
};

}  // namespace daqloop::testbench
