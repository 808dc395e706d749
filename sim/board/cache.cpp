#include "daqloop/sim/board/cache.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <openssl/sha.h>
#include <sys/file.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "daqloop/core/descriptor.hpp"
#include "daqloop/core/error.hpp"
#include "daqloop/core/files.hpp"

namespace daqloop::sim {
namespace {
namespace fs = std::filesystem;

fs::path environment_path(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

fs::path cache_folder() {
  if (const fs::path own = environment_path("DAQLOOP_CACHE"); !own.empty()) return absolute(own);
  if (const fs::path common = environment_path("XDG_CACHE_HOME"); common.is_absolute()) {
    return common / "daqloop";
  }
  if (const fs::path home = environment_path("HOME"); !home.empty()) {
    return absolute(home) / ".cache" / "daqloop";
  }
  throw MachineError("there is no home folder for built boards: set DAQLOOP_CACHE");
}

[[noreturn]] void throw_unusable(const fs::path& folder, const std::string& cause) {
  throw MachineError("{}: cannot keep built boards here: {}; set DAQLOOP_CACHE to another folder",
                     folder.string(), cause);
}

// The lock ends with its process, so a build that was killed blocks nobody.
Descriptor lock_for(const fs::path& file) {
  Descriptor lock(open((file.string() + ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  while (lock.get() < 0 || flock(lock.get(), LOCK_EX) != 0) {
    if (lock.get() < 0 || errno != EINTR) throw_unusable(file.parent_path(), std::strerror(errno));
  }
  return lock;
}

std::string sha256_of(const std::string& message) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(message.data()), message.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace

std::string hash_of(const std::vector<std::string>& parts) {
  std::string message;
  for (const std::string& part : parts) message += fmt::format("{}:{}", part.size(), part);
  return sha256_of(message);
}

std::string sha256_of_file(const fs::path& path) { return sha256_of(read_file(path)); }

fs::path cached_file(const std::string& name, const MakeFile& make) {
  const fs::path folder = cache_folder();
  fs::path file = folder / name;
  std::error_code error;
  if (exists(file, error)) return file;

  create_directories(folder, error);
  if (error) throw_unusable(folder, error.message());
  const Descriptor lock = lock_for(file);
  if (exists(file, error)) return file;

  const TemporaryFolder work;
  write_file(file, read_file(make(work.path())));
  return file;
}

}  // namespace daqloop::sim
