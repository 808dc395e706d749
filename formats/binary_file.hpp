#pragma once
#include <bit>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>
#include <string_view>

#include "daqloop/core/bytes.hpp"
#include "daqloop/core/error.hpp"

namespace daqloop::formats {

/// The little-endian number at `offset`. Going past the end is a fault in the program.
template <class Number>
Number little_endian(ByteView bytes, std::size_t offset) {
  static_assert(std::endian::native == std::endian::little);
  if (offset + sizeof(Number) > bytes.size()) throw std::logic_error("read past a buffer's end");
  Number value;
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

/// A user's binary file. Every read is held against its size before anything is allocated.
/// `what` names the part for the message, such as "the header".
class BinaryFile {
 public:
  /// Throws InputError if it cannot be opened.
  explicit BinaryFile(const std::filesystem::path& path);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::uint64_t size_bytes() const { return size_bytes_; }

  /// Throws InputError unless the file holds this range.
  void require(std::uint64_t offset, std::uint64_t length, std::string_view what) const;
  Bytes read(std::uint64_t offset, std::uint64_t length, std::string_view what);
  void read_into(std::uint64_t offset, MutableBytes target, std::string_view what);

  /// "FILE: byte OFFSET: CAUSE".
  template <class... Args>
  [[nodiscard]] InputError error(std::uint64_t offset, fmt::format_string<Args...> cause,
                                 Args&&... args) const {
    return InputError("{}: byte {}: {}", name_, offset,
                      fmt::format(cause, std::forward<Args>(args)...));
  }

 private:
  std::string name_;
  std::ifstream stream_;
  std::uint64_t size_bytes_;
};

}  // namespace daqloop::formats
