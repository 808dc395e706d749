#pragma once
#include <filesystem>
#include <string>
#include <vector>

#include "daqloop/sim/board/file_list.hpp"
#include "daqloop/sim/board/sources.hpp"

namespace daqloop::sim {

struct UserRtl {
  /// Verilog, with all that it includes. Each `include names the copy of its file.
  std::vector<SourceFile> files;
  std::vector<SourceFile> vhdl;
  std::vector<SourceFile> lists;  ///< Without their text.
  std::vector<std::string> flags;
  std::vector<ListedParameter> parameters;
  bool is_ordered = false;  ///< By a list. A folder's order means nothing.
};

/// Reads a folder, a file list or one source file. Libraries give what it or `ours` refers to.
UserRtl read_user_rtl(const std::filesystem::path& path, const std::vector<SourceFile>& ours);

/// Throws InputError, with the file and line, if any of the text is encrypted.
void refuse_encrypted(const std::vector<SourceFile>& files);

}  // namespace daqloop::sim
