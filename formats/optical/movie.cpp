#include <algorithm>
#include <array>

#include "daqloop/formats/optical/readers.hpp"

namespace daqloop::formats::optical {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

std::string start_of(BinaryFile& file) {
  const Bytes bytes = file.read(0, std::min<std::uint64_t>(8, file.size_bytes()), "the signature");
  return {bytes.begin(), bytes.end()};
}

std::string_view hint_for(const std::string& extension) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 8> kHints{
      {{".rsd .rsm ", "this is a part of a SciMedia recording: give its .rsh header"},
       {".mat ",
        "MATLAB files are not read: save the video's variable as .npy (scipy.io.loadmat, "
        "numpy.save), or as a TIFF stack (imwrite)"},
       {".h5 .hdf5 .hdf .nxs ",
        "HDF5 is not read: save the video's dataset as .npy (h5py, numpy.save)"},
       {".npz ", "NumPy archives are not read: unzip it, and give the video's .npy"},
       {".da ", "RedShirt files are not read: export a TIFF stack"},
       {".avi .mp4 .mov .mkv .wmv .gif .jpg .jpeg .bmp ",
        "this format is not read, and has often lost the camera's lowest bits: export a TIFF stack "
        "from the original"},
       {".tif .tiff .png .npy ", "damaged or misnamed: the format's signature is missing"},
       {".zip .gz .7z .tar ", "archives are not read: unpack it first"}}};
  for (const auto& [extensions, hint] : kHints) {
    if (!extension.empty() && extensions.find(extension + ' ') != std::string_view::npos)
      return hint;
  }
  return "not a known video: give a TIFF, a folder of TIFF or PNG frames, .npy, .rsh or .gsd";
}

std::unique_ptr<Movie> open_with_fixed_axes(const fs::path& path, int channel) {
  if (std::error_code ignored; fs::is_directory(path, ignored)) return open_folder(path, channel);
  const std::string extension = extension_of(path);
  if (extension == ".rsh") return open_rsh(path, channel);
  if (extension == ".gsh" || extension == ".gsd") return open_gsd(path, channel);
  if (auto image = open_image(path, channel, true)) return image;
  throw InputError("{}: {}", path.string(), hint_for(extension));
}

}  // namespace

std::unique_ptr<Movie> open_image(const fs::path& path, int channel, bool whole) {
  BinaryFile file(path);
  const std::string start = start_of(file);
  if (start == "\x89PNG\r\n\x1a\n") return open_png(std::move(file), channel);
  for (const std::string_view signature : {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}) {
    if (start.starts_with(signature)) return open_tiff(std::move(file), channel, whole);
  }
  return nullptr;
}

std::unique_ptr<Movie> open_movie(const fs::path& path, const MovieOptions& options) {
  if (std::error_code ignored; !fs::is_directory(path, ignored)) {
    BinaryFile file(path);
    if (file.size_bytes() == 0) throw InputError("{}: the file is empty", file.name());
    if (start_of(file).starts_with(kNpyMagic)) return open_npy(std::move(file), options);
  }
  if (options.axes == MovieOptions::Axes::time_last) {
    throw InputError("{}: input.axes = time_last is for .npy only", path.string());
  }
  return open_with_fixed_axes(path, options.channel);
}

}  // namespace daqloop::formats::optical
