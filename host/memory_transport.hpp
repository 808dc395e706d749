#pragma once
#include <deque>
#include <utility>
#include <vector>

#include "daqloop/host/transport.hpp"

namespace daqloop::host {

/// A queue of datagrams in this process. It never waits.
class MemoryTransport : public Transport {
 public:
  void push(ByteView payload) { queue_.emplace_back(payload.begin(), payload.end()); }
  std::vector<Bytes> take_replies() { return std::exchange(replies_, {}); }

  Batch receive(std::span<Landing> landings, std::chrono::milliseconds) override {
    Batch batch;
    for (; batch.count < landings.size() && !queue_.empty(); queue_.pop_front()) {
      landings[batch.count++].fill(queue_.front());
    }
    return batch;
  }
  void reply(std::size_t, ByteView payload) override {
    replies_.emplace_back(payload.begin(), payload.end());
  }

 private:
  std::deque<Bytes> queue_;
  std::vector<Bytes> replies_;
};

}  // namespace daqloop::host
