#pragma once
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>
#include <vector>

namespace daqloop::testbench::mutation {

/// What one scenario made of one board.
struct Record {
  /// `undecided` is a failure of the machine, or a timeout by the wall clock.
  enum class Kind { passed, failed, does_not_compile, undecided } kind = Kind::undecided;
  std::string check = {};  ///< The first that failed.
  std::string detail = {};
  std::uint64_t cycles = 0;
  std::map<std::string, std::int64_t> rtl_parameters = {};
  std::map<std::string, std::string> rtl_edits = {};  ///< The chain's own.
  /// For each mutant that was watched: how often its value was not the original's.
  std::vector<unsigned> differences = {};
};

/// The records of a run, each stored as it comes, so that a run that was killed can go on. A key
/// is the hash of all that its record depends on, so none is ever out of date.
class Journal {
 public:
  /// Reads what is there, without lines that are torn. Sets a file of another version aside.
  explicit Journal(std::filesystem::path file);

  /// Null if there is none.
  [[nodiscard]] const Record* find(const std::string& key) const;
  /// Throws MachineError if it cannot be stored.
  void add(const std::string& key, const Record& record);

 private:
  std::filesystem::path file_;
  std::ofstream stream_;
  std::map<std::string, Record> records_;
};

}  // namespace daqloop::testbench::mutation
