#pragma once
#include <glog/logging.h>

#include <mutex>

namespace daqloop::reference {

/// Ceres warns through glog about steps that it then recovers from, whatever its options say. Only
/// for the files that use Ceres.
inline void silence_ceres() {
  static std::once_flag once;
  std::call_once(once, [] { FLAGS_minloglevel = google::GLOG_FATAL; });
}

}  // namespace daqloop::reference
