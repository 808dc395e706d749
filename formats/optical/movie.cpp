#include <algorithm>

#include "daqloop/formats/optical/readers.hpp"

namespace daqloop::formats::optical {

std::unique_ptr<Movie> open_movie(const std::filesystem::path& path, const MovieOptions& options) {
  BinaryFile file(path);
  const Bytes bytes = file.read(0, std::min<std::uint64_t>(8, file.size_bytes()), "the signature");
  const std::string start(bytes.begin(), bytes.end());
  if (start.starts_with(kNpyMagic)) return open_npy(std::move(file), options);
  if (start.starts_with("II") || start.starts_with("MM"))
    return open_tiff(std::move(file), options.channel, true);
  throw file.error(0, "neither a TIFF nor a .npy file");
}

}  // namespace daqloop::formats::optical
