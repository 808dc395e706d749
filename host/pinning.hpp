#pragma once
#include <string_view>
#include <vector>

namespace daqloop::host {

/// Keeps this process's threads on chosen CPUs.
class Pinning {
 public:
  /// `list` is such as "2,4-6", or empty for no pinning. Confines the threads to those CPUs. Throws
  /// InputError for a bad list, and MachineError for a CPU that the process may not use.
  explicit Pinning(std::string_view list);

  /// Gives the calling thread the first CPU, and the others the rest in turn. A new thread starts
  /// where its parent is, so call it once the kernels' threads exist.
  void spread() const;
  /// Lets each thread use all the chosen CPUs again.
  void confine() const;

 private:
  std::vector<int> cpus_;
};

}  // namespace daqloop::host
