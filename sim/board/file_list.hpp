#pragma once
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

// Simulators' .f files. See docs/your-rtl.md.
namespace daqloop::sim {

/// A folder to search. A relative path can have several readings: from the list, or from here.
struct SearchFolder {
  std::vector<std::filesystem::path> readings;
  std::string place;  ///< "FILE: line N".

  /// Throws InputError if two readings hold different files of this name.
  [[nodiscard]] std::optional<std::filesystem::path> find(const std::string& name) const;
};

struct ListedParameter {
  std::string top;  ///< Empty if the list does not say.
  std::string name;
  std::string value;  ///< A Verilog number or string.
  std::string place;
};

struct FileList {
  std::vector<std::filesystem::path> lists;  ///< Itself, and those that it reads.
  std::vector<std::filesystem::path> files;  ///< In their order, each once.
  std::vector<std::filesystem::path> library_files;
  std::vector<SearchFolder> library_folders;
  std::vector<std::string> library_extensions;
  std::vector<SearchFolder> include_folders;
  std::vector<ListedParameter> parameters;
  std::vector<std::string> flags;  ///< Rebuilt from checked parts, and so safe for Verilator.
};

/// Throws InputError, naming the file and line, for anything that it cannot honour or ignore.
FileList read_file_list(const std::filesystem::path& path);

enum class FileKind { verilog, header, vhdl, other };
FileKind kind_of(const std::filesystem::path& path);

}  // namespace daqloop::sim
