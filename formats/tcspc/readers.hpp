#pragma once
#include "daqloop/formats/binary_file.hpp"
#include "daqloop/formats/tcspc/recording.hpp"

// One reader for each format, behind read_recording().
namespace daqloop::formats::tcspc {

Recording read_ptu(BinaryFile& file, const Selection& selection);
Recording read_phu(BinaryFile& file, const Selection& selection);
Recording read_sdt(BinaryFile& file, const Selection& selection);
Recording read_text_decay(const std::filesystem::path& path, const Selection& selection);

}  // namespace daqloop::formats::tcspc
