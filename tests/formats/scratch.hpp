#pragma once
#include <cstring>
#include <filesystem>
#include <fstream>
#include <string>

#include "daqloop/core/files.hpp"

namespace daqloop::test {

/// A folder for one test's files.
class Scratch {
 public:
  [[nodiscard]] std::filesystem::path path(const std::string& name) const {
    return folder_.path() / name;
  }
  /// Not through write_file(), whose fsync would slow the tests that write thousands.
  [[nodiscard]] std::filesystem::path write(const std::string& name,
                                            const std::string& content) const {
    std::filesystem::remove(path(name));
    std::ofstream(path(name), std::ios::binary) << content;
    return path(name);
  }

 private:
  TemporaryFolder folder_;
};

/// Stores a little-endian number, and lengthens `bytes` if need be.
template <class Number>
void put(std::string& bytes, std::size_t offset, Number value) {
  if (bytes.size() < offset + sizeof value) bytes.resize(offset + sizeof value);
  std::memcpy(&bytes[offset], &value, sizeof value);
}

template <class Number>
void append(std::string& bytes, Number value) {
  put(bytes, bytes.size(), value);
}

}  // namespace daqloop::test
