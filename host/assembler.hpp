#pragma once
#include <optional>
#include <vector>

#include "daqloop/host/frame_window.hpp"
#include "daqloop/host/sequence_tracker.hpp"

namespace daqloop::host {

struct AssemblySettings {
  struct Start {
    std::uint64_t frame = 0;
    std::uint64_t sequence = 0;
  };
  std::size_t max_frame_bytes = 0;
  std::size_t open_frames = 4;  ///< How many may be filling at once.
  Time timeout{1'000'000};      ///< For stragglers, after a frame's end or a later frame.
  /// Where the board begins, if known. Without it, a first frame that lacks its first bytes is
  /// taken to have begun before the receiver, and is discarded.
  std::optional<Start> start;
};

/// Builds one stream's frames from datagrams that may be lost, repeated or out of order, and
/// follows a board whose counters restart. It has no thread and no clock: it is given the time.
class Assembler {
 public:
  Assembler(const HeaderLayout& layout, const AssemblySettings& settings, FrameSink& sink);

  void accept(const Header& header, ByteView body, Time now);
  /// Closes the frames whose time is up.
  void advance(Time now) { window_.close_due(now); }
  /// Closes every frame.
  void finish();

  /// Where the next bodies will go if they come in order, one after another.
  [[nodiscard]] MutableBytes frontier() const { return window_.frontier(); }
  /// Whether accept() would put this datagram at the frontier, and touch nothing beyond it.
  [[nodiscard]] bool comes_next(const Header& header) const;

  [[nodiscard]] AssemblyCounters counters() const;

 private:
  struct Suspect {
    Header header;
    Bytes body;
  };
  [[nodiscard]] bool is_in_step(const Header& header, ByteView body) const;
  [[nodiscard]] bool continues_suspects(const Header& header) const;
  [[nodiscard]] bool is_next_suspect(const Header& header) const;
  [[nodiscard]] bool has_standing(const Suspect& held, SequenceTracker::Standing standing) const;
  void place(const Header& header, ByteView body, Time now);
  void suspect(const Header& header, ByteView body, Time now);
  void follow_suspects(Time now);
  void discard_suspects();
  void start_at(std::uint64_t frame, std::uint64_t sequence, bool from_its_start);

  Field frame_counter_;
  Field sequence_counter_;
  AssemblySettings settings_;
  AssemblyCounters counters_;
  FrameWindow window_;
  SequenceTracker tracker_;
  bool started_ = false;
  std::size_t largest_body_bytes_ = 1;
  // Datagrams that do not fit the stream. One is a stray; a few that agree are a new stream.
  std::vector<Suspect> suspects_;
};

}  // namespace daqloop::host
