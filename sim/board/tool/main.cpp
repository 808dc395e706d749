// A step of the build: puts the suite's boards among the shipped ones, and removes all others.
#include <cstdio>
#include <exception>
#include <set>

#include "daqloop/core/files.hpp"
#include "daqloop/sim/board/builder.hpp"

namespace {
namespace fs = std::filesystem;
using daqloop::sim::BoardRecipe;

void ship(const std::vector<BoardRecipe>& recipes) {
  const fs::path folder = daqloop::sim::shipped_boards_folder();
  create_directories(folder);
  std::set<fs::path> current;
  for (const BoardRecipe& recipe : recipes) {
    const daqloop::sim::BuiltBoard board = daqloop::sim::build_board(recipe);
    const fs::path shipped = folder / board.shipped_name;
    if (board.library != shipped) daqloop::write_file(shipped, daqloop::read_file(board.library));
    current.insert(shipped);
  }
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (!current.contains(entry.path())) fs::remove(entry.path());
  }
}

}  // namespace

int main() {
  try {
    const std::vector<fs::path> digitizer = {"stream", "net", "digitizer"};
    ship({{.top = "tcspc_board", .folders = {"stream", "net", "tcspc"}},
          {.top = "tcspc_board",
           .folders = {"stream", "net", "tcspc"},
           .parameters = {{"FifoDepth", 16}}},
          {.top = "digitizer_board", .folders = digitizer},
          {.top = "digitizer_board", .folders = digitizer, .parameters = {{"Interleaved", 1}}},
          {.top = "digitizer_board",
           .folders = digitizer,
           .parameters = {{"AdcBits", 10}, {"Lanes", 2}}},
          {.top = "jungfrau_board", .folders = {"stream", "net", "jungfrau"}},
          {.top = "optical_board", .folders = {"stream", "net", "optical"}}});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
  return 0;
}
