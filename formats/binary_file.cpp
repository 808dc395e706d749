#include "daqloop/formats/binary_file.hpp"

#include "daqloop/core/files.hpp"

namespace daqloop::formats {

BinaryFile::BinaryFile(const std::filesystem::path& path)
    : name_(path.string()),
      stream_(open_input(path)),
      size_bytes_(std::filesystem::file_size(path)) {}

void BinaryFile::require(std::uint64_t offset, std::uint64_t length, std::string_view what) const {
  if (offset > size_bytes_ || length > size_bytes_ - offset) {
    throw error(offset, "truncated or damaged: {} bytes are needed for {}, but the file ends at {}",
                length, what, size_bytes_);
  }
}

Bytes BinaryFile::read(std::uint64_t offset, std::uint64_t length, std::string_view what) {
  require(offset, length, what);
  Bytes bytes(length);
  read_into(offset, bytes, what);
  return bytes;
}

void BinaryFile::read_into(std::uint64_t offset, MutableBytes target, std::string_view what) {
  require(offset, target.size(), what);
  stream_.seekg(static_cast<std::streamoff>(offset));
  stream_.read(reinterpret_cast<char*>(target.data()), static_cast<std::streamsize>(target.size()));
  if (!stream_) throw error(offset, "cannot read {}", what);
}

}  // namespace daqloop::formats
