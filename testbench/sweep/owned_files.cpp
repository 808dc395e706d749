#include "daqloop/testbench/sweep/owned_files.hpp"

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <vector>

#include "daqloop/core/error.hpp"
#include "daqloop/core/files.hpp"
#include "daqloop/testbench/output/folder.hpp"
#include "daqloop/testbench/output/ledger.hpp"

namespace daqloop::testbench::sweep {
namespace {

namespace fs = std::filesystem;

constexpr const char* kList = ".study-files";
constexpr std::string_view kListHead = "daqloop-study-files-1";

// FNV-1a: the same in every build, and in bounded memory.
std::uint64_t hash_of(const fs::path& file) {
  std::ifstream stream(file, std::ios::binary);
  std::vector<char> block(1 << 16);
  std::uint64_t hash = 0xcbf2'9ce4'8422'2325;
  while (stream.read(block.data(), std::ssize(block)).gcount() > 0) {
    for (const char byte : std::string_view(block.data(), stream.gcount()))
      hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100'0000'01b3;
  }
  return hash;
}

}  // namespace

void OwnedFiles::set_aside_earlier() const {
  std::ifstream list(folder_ / kList);
  std::string name;
  if (!(list >> name) || name != kListHead) return;
  std::error_code absent;
  for (std::uint64_t hash = 0; list >> hash >> name;) {
    const fs::path file = folder_ / name;
    const fs::path within = fs::path(name).parent_path();
    if ((within.empty() || within == "figures") && fs::is_regular_file(file, absent) &&
        hash_of(file) == hash) {
      set_aside(file);
    }
  }
  fs::remove(folder_ / kList, absent);
}

void OwnedFiles::make_room(const std::string& name) {
  if (writer_of(folder_ / name)) return make_way(folder_ / name);  // Another command's.
  if (const fs::path kept = keep(folder_ / name); !kept.empty()) {
    notices_ += fmt::format("{} was not as a study left it, and is now {}\n",
                            (folder_ / name).string(), name + kept.extension().string());
  }
}

void OwnedFiles::list(const std::string& name, const fs::path& content) {
  list_ += fmt::format("{} {}\n", hash_of(content), name);
  write_file(folder_ / kList, fmt::format("{}\n{}", kListHead, list_));
}

void OwnedFiles::commit(const std::string& name, PendingFile& file) {
  make_room(name);
  list(name, file.temporary_path());  // First, so that it is known even if the run is killed.
  file.commit();
}

void OwnedFiles::write(const std::string& name, const std::string& text) {
  const fs::path path = folder_ / name;
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  if (error) {
    throw MachineError("{}: cannot make this folder: {}", path.parent_path().string(),
                       error.message());
  }
  PendingFile file(path);
  std::ofstream stream(file.temporary_path(), std::ios::binary);
  stream << text;
  stream.close();
  check_written(stream, path);
  commit(name, file);
}

void check_written(const std::ostream& stream, const fs::path& file) {
  if (!stream) throw MachineError("{}: cannot write: {}", file.string(), std::strerror(errno));
}

}  // namespace daqloop::testbench::sweep
