#pragma once
#include "daqloop/formats/binary_file.hpp"
#include "daqloop/formats/digitizer/traces.hpp"
#include "daqloop/formats/npy.hpp"

// What open_traces() chooses from, and what those readers share.
namespace daqloop::formats::digitizer {

using Reader = std::unique_ptr<TraceReader>;

Reader open_wavedump(BinaryFile file);
Reader open_wavedump2(BinaryFile file);
Reader open_compass(BinaryFile file);
Reader open_lecroy(BinaryFile file);
Reader open_npy(BinaryFile file);
Reader open_raw(BinaryFile file, NumberType type);
Reader open_hdf5(BinaryFile file, const std::string& dataset);
Reader open_text(const std::filesystem::path& path);

/// The first bytes of a file: enough for any signature.
std::string read_start(BinaryFile& file);
/// Where LeCroy's descriptor lies among them, behind the prefix of a transfer.
std::optional<std::size_t> find_lecroy_descriptor(std::string_view start);

/// `bytes` lie at `offset` in the file, one sample every `stride` bytes; both are for messages.
Samples decode_samples(const BinaryFile& file, ByteView bytes, NumberType type,
                       std::uint64_t offset, std::uint64_t stride);
Samples read_samples(BinaryFile& file, std::uint64_t offset, std::size_t count, NumberType type);

/// A warning if an array of this shape is more likely sample x record.
std::optional<std::string> doubt_about_shape(std::uint64_t rows, std::uint64_t columns);

}  // namespace daqloop::formats::digitizer
