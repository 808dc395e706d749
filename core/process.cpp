#include "daqloop/core/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <sstream>

#include "daqloop/core/error.hpp"

namespace daqloop {
namespace {

constexpr int kChannelDescriptor = 3;

struct Redirection {
  int from;
  int to;
};

// posix_spawn, not fork: a CUDA context does not survive fork.
pid_t spawn(const Command& command, std::initializer_list<Redirection> redirections,
            const std::filesystem::path& folder) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const auto [from, to] : redirections) posix_spawn_file_actions_adddup2(&actions, from, to);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  if (!folder.empty()) posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());

  Command words = command;
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  pid_t id = -1;
  const int cause = posix_spawnp(&id, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (cause != 0) throw MachineError("cannot start {}: {}", command[0], std::strerror(cause));
  return id;
}

int wait_for(pid_t id) {
  int status = 0;
  while (waitpid(id, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

std::array<Descriptor, 2> connected_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw MachineError("cannot connect to a child process: {}", std::strerror(errno));
  }
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

// Not a socket, which a program cannot open again as /dev/stdout or /dev/stderr.
std::array<Descriptor, 2> output_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    throw MachineError("cannot connect to a child process: {}", std::strerror(errno));
  }
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

// A child that has closed its channel is on its way out, and how it ends is worth a short wait.
void let_finish(pid_t id, const Channel& channel) {
  pollfd hang_up{.fd = channel.descriptor()};
  if (poll(&hang_up, 1, 0) <= 0) return;
  for (int waited_ms = 0; waited_ms < 2000; ++waited_ms) {
    siginfo_t ended{};
    if (waitid(P_PID, id, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid != 0) return;
    poll(nullptr, 0, 1);
  }
}

}  // namespace

std::optional<std::filesystem::path> find_program(std::string_view name) {
  const char* search_path = std::getenv("PATH");
  std::istringstream folders(search_path != nullptr ? search_path : "");
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::filesystem::path candidate = std::filesystem::path(folder) / name;
    if (access(candidate.c_str(), X_OK) == 0 && is_regular_file(candidate)) return candidate;
  }
  return std::nullopt;
}

CommandResult run_command(const Command& command, const std::filesystem::path& folder) {
  auto [ours, theirs] = output_pipe();
  const pid_t id =
      spawn(command, {{theirs.get(), STDOUT_FILENO}, {theirs.get(), STDERR_FILENO}}, folder);
  theirs = Descriptor();

  CommandResult result;
  std::array<char, 4096> block{};
  while (true) {
    const ssize_t count = read(ours.get(), block.data(), block.size());
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) break;
    result.output.append(block.data(), count);
  }
  const int status = wait_for(id);
  result.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  return result;
}

ChildProcess::ChildProcess(const Command& command) {
  auto [ours, theirs] = connected_pair();
  id_ = spawn(command, {{STDERR_FILENO, STDOUT_FILENO}, {theirs.get(), kChannelDescriptor}}, {});
  channel_ = Channel(std::move(ours));
}

ChildProcess::~ChildProcess() { stop(); }

std::string ChildProcess::stop() {
  if (id_ < 0) return "no process";
  let_finish(id_, channel_);
  kill(id_, SIGKILL);  // A child that is already dying keeps its own status.
  const int status = wait_for(std::exchange(id_, -1));
  if (WIFEXITED(status)) return "exit status " + std::to_string(WEXITSTATUS(status));
  return "signal " + std::to_string(WTERMSIG(status)) + " (" + strsignal(WTERMSIG(status)) + ")";
}

Channel ChildProcess::channel_to_parent() {
  int type = 0;
  socklen_t type_bytes = sizeof type;
  if (getsockopt(kChannelDescriptor, SOL_SOCKET, SO_TYPE, &type, &type_bytes) != 0) {
    throw InputError("this is a helper process: daqloop starts it by itself");
  }
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  fcntl(kChannelDescriptor, F_SETFD, FD_CLOEXEC);
  return Channel(Descriptor(kChannelDescriptor));
}

}  // namespace daqloop
