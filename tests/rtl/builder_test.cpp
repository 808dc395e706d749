#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <future>
#include <optional>

#include "daqloop/core/files.hpp"
#include "daqloop/sim/board/cache.hpp"
#include "daqloop/sim/board/sources.hpp"
#include "rtl/bench.hpp"
#include "support/errors.hpp"

namespace daqloop::test {
namespace {
namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;

class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value) : name_(name) {
    if (const char* earlier = std::getenv(name)) earlier_ = earlier;
    setenv(name, value.c_str(), 1);
  }
  ~ScopedVariable() { earlier_ ? setenv(name_, earlier_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> earlier_;
};

class Builder : public testing::Test {
 protected:
  Builder() { create_directories(theirs / "sub folder"); }

  [[nodiscard]] sim::BoardRecipe tiny(const fs::path& replacements = {}) const {
    return {"tiny_board", {top_folder("common"), top_folder("tiny")}, {}, replacements};
  }

  static std::string error_of(const sim::BoardRecipe& recipe) {
    return input_error([&] { sim::build_board(recipe); });
  }

  TemporaryFolder scratch;
  fs::path theirs = scratch.path() / "my $HOME rtl";
};

TEST_F(Builder, FindsTheShippedBoardWithNoToolAndNoCache) {
  const ScopedVariable path("PATH", scratch.path());
  const ScopedVariable cache("DAQLOOP_CACHE", "/dev/null/cache");
  const sim::BuiltBoard board = sim::build_board(tcspc_recipe());
  EXPECT_EQ(board.library.parent_path(), sim::shipped_boards_folder());
  EXPECT_THAT(board.rtl_hash, testing::MatchesRegex("[0-9a-f]{64}"));
  EXPECT_EQ(sim::verilator_version(), "");
  EXPECT_THAT(
      [] {
        sim::build_board(tcspc_recipe({{"FifoDepth", 8}}));
      },
      ThrowsMessage<MachineError>(HasSubstr("install the package verilator")));
}

TEST_F(Builder, NamesTheVerilatorOnThePath) {
  EXPECT_THAT(sim::verilator_version(), testing::MatchesRegex("[0-9]+\\.[0-9]+"));
}

TEST_F(Builder, ReplacesModulesByNameAndCachesByContent) {
  write_file(theirs / "sub folder" / "any name.v",
             "\xEF\xBB\xBF// Not module tiny_board.\r\n"
             "module tiny_value(output [31:0] value_o);\r\n"
             "  wire [7:0] narrow; helper h(narrow); assign #1 value_o = narrow;\r\nendmodule\r\n");
  write_file(theirs / "helper.sv",
             "`include \"value.vh\"\nmodule helper(output [7:0] o); assign o = `VALUE; endmodule");
  write_file(theirs / "value.vh", "`define VALUE 40\n");
  sim::BoardRecipe recipe = tiny(theirs);
  recipe.parameters["Offset"] = 2;
  const sim::BuiltBoard first = sim::build_board(recipe);
  EXPECT_THAT(first.replaced_modules, testing::ElementsAre("tiny_value"));
  EXPECT_EQ(Bench(recipe, {}).read(0), 42U);
  EXPECT_THAT([&] { Bench(recipe, {}).write(0, 0); },
              ThrowsMessage<std::runtime_error>(HasSubstr("no response")));

  const fs::file_time_type built_at = last_write_time(first.library);
  recipe.replacements = scratch.path() / "moved";
  rename(theirs, recipe.replacements);
  EXPECT_EQ(sim::build_board(recipe).library, first.library);
  EXPECT_EQ(last_write_time(first.library), built_at);

  write_file(recipe.replacements / "value.vh", "`define VALUE 50\n");
  EXPECT_NE(sim::build_board(recipe).rtl_hash, first.rtl_hash);
  EXPECT_EQ(Bench(recipe, {}).read(0), 52U);
}

TEST_F(Builder, RefusesReplacementsThatWouldLeaveOurRtlInPlace) {
  EXPECT_THAT(error_of(tiny(theirs / "absent")), HasSubstr("absent: cannot read the folder"));
  EXPECT_THAT(error_of(tiny(theirs)), HasSubstr(theirs.string() + ": replaces nothing"));
  write_file(theirs / "tiny_value.sv",
             "/* module tiny_value */ module tiny_valve; string s = \"\\\" module tiny_value \";\n"
             "endmodule");
  EXPECT_THAT(error_of(tiny(theirs)), HasSubstr("replaces nothing"));
  write_file(theirs / "twice.sv", "module tiny_valve; endmodule");
  EXPECT_THAT(error_of(tiny(theirs)), HasSubstr("tiny_valve is also defined in"));
}

TEST_F(Builder, CountsAndKeepsOnlyWhatTheBoardUses) {
  sim::BoardRecipe recipe = tcspc_recipe();
  recipe.replacements = theirs;
  write_file(theirs / "a.sv",
             "module net_frame_link; endmodule module spare; absent_pkg::t x; endmodule");
  EXPECT_FALSE(sim::is_meant_for_board(recipe));
  EXPECT_THAT(error_of(recipe), HasSubstr("replaces nothing"));

  write_file(theirs / "b.sv", "package net_frame_pkg; localparam int A = z_pkg::A; endpackage");
  write_file(theirs / "z.sv", "package z_pkg; localparam int A = 1; endpackage");
  const sim::RtlSources sources = sim::read_rtl(recipe);
  EXPECT_THAT(sources.replaced_modules, testing::ElementsAre("net_frame_pkg"));
  std::string all;
  for (const sim::SourceFile& file : sources.files) all += file.text;
  EXPECT_THAT(all, testing::Not(HasSubstr("absent_pkg")));
  EXPECT_LT(all.find("package z_pkg"), all.find("package net_frame_pkg"));
}

TEST_F(Builder, NamesTheUsersFileAndLineOfAnError) {
  write_file(theirs / "bad file.sv", "module tiny_value;\n\n  assign = ;\nendmodule\n");
  EXPECT_THAT(error_of(tiny(theirs)),
              AllOf(HasSubstr((theirs / "bad file.sv:3:").string()), HasSubstr("syntax error")));
}

TEST_F(Builder, NamesAWrongPort) {
  const std::string ports = read_file(top_folder("common") / "board_ports.svh");
  const auto error_with = [&](const std::string& ours, const std::string& changed) {
    std::string text = ports;
    text.replace(text.find(ours), ours.size(), changed);
    write_file(theirs / "top.sv",
               "module tiny_board #(StimulusBits = 8, Links = 1) (\n" + text + "); endmodule");
    return error_of(tiny(theirs));
  };
  EXPECT_THAT(error_with("stim_drop_o", "drop_o"), HasSubstr("port stim_drop_o is missing"));
  EXPECT_THAT(error_with("[3:0]", "[4:0]"), HasSubstr("s_axil_wstrb_i has 5 bits, not 4"));
  EXPECT_THAT(error_with("input  logic [3:0]", "output [3:0]"), HasSubstr("must be an input"));
  EXPECT_THAT(error_with("net_rst_i", "net_rst_i, extra"), HasSubstr("extra is an input"));
}

TEST_F(Builder, IllegalParametersDoNotElaborate) {
  for (const int depth : {1, 3, 6}) {
    EXPECT_THAT(error_of(tcspc_recipe({{"FifoDepth", depth}})), HasSubstr("power of two")) << depth;
  }
  for (const int bytes : {26, 9655}) {
    EXPECT_THAT(error_of(tcspc_recipe({{"MaxPayloadBytes", bytes}})), HasSubstr("27 to 9654"));
  }
  EXPECT_THAT(error_of(tcspc_recipe({{"PendingEnds", 0}})), HasSubstr("1 to 64"));
  EXPECT_THAT(error_of(tcspc_recipe({{"FifoDept", 8}})), HasSubstr("FifoDept"));
  EXPECT_THAT(error_of(tcspc_recipe({{"FifoDepth", (1LL << 32) + 8}})), HasSubstr("32 bits"));
}

TEST_F(Builder, TheCacheMakesAFileOnceAndKeepsNoFailure) {
  const ScopedVariable cache("DAQLOOP_CACHE", theirs / "cache");
  const auto fail = [](const fs::path&) -> fs::path { throw InputError("no"); };
  EXPECT_THROW(sim::cached_file("file", fail), InputError);

  std::atomic<int> made = 0;
  const auto ask = [&] {
    return read_file(sim::cached_file("file", [&](const fs::path& folder) {
      ++made;
      std::this_thread::sleep_for(std::chrono::milliseconds(50));  // Lets the other one arrive.
      write_file(folder / "result", "content");
      return folder / "result";
    }));
  };
  std::future<std::string> other = std::async(std::launch::async, ask);
  EXPECT_EQ(ask(), "content");
  EXPECT_EQ(other.get(), "content");
  EXPECT_EQ(made, 1);
}

TEST_F(Builder, TheCacheFollowsTheEnvironment) {
  const auto place = [] {
    return sim::cached_file("file", [](const fs::path& folder) {
      write_file(folder / "result", "");
      return folder / "result";
    });
  };
  const ScopedVariable no_own("DAQLOOP_CACHE", "");
  const ScopedVariable no_common("XDG_CACHE_HOME", "");
  const ScopedVariable home("HOME", theirs);
  EXPECT_EQ(place(), theirs / ".cache/daqloop/file");
  const ScopedVariable common("XDG_CACHE_HOME", theirs / "common");
  EXPECT_EQ(place(), theirs / "common/daqloop/file");
  const ScopedVariable own("DAQLOOP_CACHE", theirs / "common/daqloop/file/below");
  EXPECT_THAT(place, ThrowsMessage<MachineError>(HasSubstr("set DAQLOOP_CACHE")));
}

}  // namespace
}  // namespace daqloop::test
