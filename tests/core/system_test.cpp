#include <gmock/gmock.h>
#include <sys/socket.h>

#include <array>
#include <csignal>
#include <numeric>
#include <thread>

#include "daqloop/core/files.hpp"
#include "daqloop/core/process.hpp"
#include "support/errors.hpp"

namespace daqloop {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using namespace std::string_literals;
using testing::StartsWith;

std::ptrdiff_t entries(const fs::path& folder) {
  return std::distance(fs::directory_iterator(folder), {});
}

std::array<Channel, 2> connected_channels() {
  std::array<int, 2> ends{};
  EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
  return {Channel(Descriptor(ends[0])), Channel(Descriptor(ends[1]))};
}

TEST(Files, ComeBackByteForByte) {
  const TemporaryFolder folder;
  for (const std::string& content : {""s, "a\0b\r\n\xff"s, std::string(200'000, 'x')}) {
    write_file(folder.path() / "a b", content);
    EXPECT_EQ(read_file(folder.path() / "a b", content.size()), content);
  }
  EXPECT_EQ(entries(folder.path()), 1);
}

TEST(Files, AreReadWholeWhenTheyStateNoSize) {
  EXPECT_THAT(read_file("/proc/self/status"), StartsWith("Name:"));
}

TEST(Files, ThatCannotBeUsedAreNamedWithTheCause) {
  const TemporaryFolder folder;
  const std::string file = folder.path() / "file";
  const auto refusal = [](const fs::path& path) {
    return test::input_error([&] { read_file(path, 3); });
  };
  EXPECT_EQ(refusal(file), file + ": cannot open: No such file or directory");
  EXPECT_EQ(refusal(folder.path()), folder.path().string() + ": is a folder, not a file");
  EXPECT_EQ(refusal("/dev/null"), "/dev/null: is not a regular file");
  write_file(file, "four");
  EXPECT_EQ(refusal(file), file + ": has 4 bytes; the limit for this kind of file is 3");
  EXPECT_THROW(write_file(folder.path() / "missing/file", ""), MachineError);
}

TEST(PendingFile, LeavesTheEarlierFileUntilItIsCommitted) {
  const TemporaryFolder folder;
  const fs::path path = folder.path() / "result.json";
  write_file(path, "old");
  for (const bool commit : {false, true}) {
    {
      PendingFile file(path);
      std::ofstream(file.temporary_path()) << "new";
      EXPECT_EQ(read_file(path), "old");
      if (commit) file.commit();
    }
    EXPECT_EQ(read_file(path), commit ? "new" : "old");
    EXPECT_EQ(entries(folder.path()), 1);
  }
}

TEST(PendingFile, DoesNotShareItsTemporaryFile) {
  const TemporaryFolder folder;
  EXPECT_NE(PendingFile(folder.path() / "a").temporary_path(),
            PendingFile(folder.path() / "a").temporary_path());
}

TEST(TemporaryFolder, GoesWithItsContent) {
  const TemporaryFolder parent;
  {
    const TemporaryFolder folder(parent.path());
    write_file(folder.path() / "file", "x");
    EXPECT_EQ(entries(parent.path()), 1);
  }
  EXPECT_EQ(entries(parent.path()), 0);
}

TEST(Channel, KeepsMessagesWholeAndInOrder) {
  std::array<Channel, 2> ends = connected_channels();
  Bytes large(5'000'000);  // Many times the socket's buffer.
  std::iota(large.begin(), large.end(), 0);
  const std::vector<Bytes> messages{{1, 2, 3}, {}, large, {4}};
  const std::jthread sender([&] {
    for (const Bytes& message : messages) EXPECT_TRUE(ends[0].send(message));
  });
  for (const Bytes& message : messages) EXPECT_TRUE(ends[1].receive() == message);
}

TEST(Channel, ReportsThatTheOtherEndHasGoneAfterItsLastMessage) {
  auto [ours, theirs] = connected_channels();
  EXPECT_FALSE(ours.wait(1ms));
  ASSERT_TRUE(theirs.send(Bytes{7}));
  theirs = Channel();
  EXPECT_EQ(ours.receive(), Bytes{7});
  EXPECT_TRUE(ours.wait(0ms));
  EXPECT_EQ(ours.receive(), std::nullopt);
  EXPECT_FALSE(ours.send(Bytes{1}));
}

TEST(Channel, GivesNothingOfAMessageThatWasCutShort) {
  auto [ours, theirs] = connected_channels();
  const std::array<std::uint64_t, 2> size_and_half{16, 0};
  ASSERT_EQ(write(theirs.descriptor(), size_and_half.data(), sizeof size_and_half), 16);
  theirs = Channel();
  EXPECT_EQ(ours.receive(), std::nullopt);
}

TEST(RunCommand, GivesBothOutputsAndTheStatus) {
  const CommandResult result =
      run_command({"sh", "-c", "echo one; echo two >&2; echo three >/dev/stderr; cat; exit 7"});
  EXPECT_EQ(result.output, "one\ntwo\nthree\n");
  EXPECT_EQ(result.status, 7);
  EXPECT_EQ(run_command({"sh", "-c", "kill -TERM $$"}).status, 128 + SIGTERM);
  EXPECT_EQ(run_command({"head", "-c", "1000000", "/dev/zero"}).output.size(), 1'000'000U);
}

TEST(RunCommand, PassesArgumentsAsTheyAreAndRunsInTheFolder) {
  EXPECT_EQ(run_command({"printf", "%s", "a b; $HOME *"}).output, "a b; $HOME *");
  const TemporaryFolder folder;
  write_file(folder.path() / "here", "");
  EXPECT_EQ(run_command({"ls"}, folder.path()).output, "here\n");
}

TEST(RunCommand, SaysWhenAProgramIsMissing) {
  EXPECT_NE(find_program("sh"), std::nullopt);
  EXPECT_EQ(find_program("daqloop-missing"), std::nullopt);
  EXPECT_THROW(run_command({"daqloop-missing"}), MachineError);
  EXPECT_THROW(ChildProcess({"daqloop-missing"}), MachineError);
}

TEST(ChildProcess, TalksOverItsChannelUntilItIsStopped) {
  ChildProcess echo({"sh", "-c", "exec cat <&3 >&3"});
  ASSERT_TRUE(echo.channel().send(Bytes{1, 2, 3}));
  EXPECT_EQ(echo.channel().receive(), (Bytes{1, 2, 3}));
  EXPECT_THAT(echo.stop(), StartsWith("signal 9 "));
  EXPECT_EQ(echo.channel().receive(), std::nullopt);
}

TEST(ChildProcess, SaysHowItEnded) {
  // A program that returns from main() closes its channel some time before it exits.
  ChildProcess leaving({"sh", "-c", "exec 3>&-; sleep 0.02; exit 5"});
  EXPECT_EQ(leaving.channel().receive(), std::nullopt);
  EXPECT_EQ(leaving.stop(), "exit status 5");

  ChildProcess ended({"sh", "-c", "kill -TERM $$"});
  EXPECT_EQ(ended.channel().receive(), std::nullopt);
  EXPECT_THAT(ended.stop(), StartsWith("signal 15 "));
}

}  // namespace
}  // namespace daqloop
