#pragma once
#include <cstdint>
#include <utility>

namespace daqloop::formats {

/// Owns an HDF5 identifier of any kind. It is negative if the object could not be opened.
class Hdf5Handle {
 public:
  explicit Hdf5Handle(std::int64_t id) : id_(id) {}
  Hdf5Handle(Hdf5Handle&& other) noexcept : id_(other.release()) {}
  Hdf5Handle(const Hdf5Handle&) = delete;
  Hdf5Handle& operator=(const Hdf5Handle&) = delete;
  ~Hdf5Handle() { close(); }

  operator std::int64_t() const { return id_; }
  /// For an object whose closing writes data, and so can fail: negative if it does.
  int close();
  /// Gives the identifier up, and leaves it open.
  std::int64_t release() { return std::exchange(id_, -1); }

 private:
  std::int64_t id_;
};

}  // namespace daqloop::formats
