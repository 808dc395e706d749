#include "daqloop/sim/board/sources.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <set>
#include <string_view>

#include "daqloop/core/error.hpp"
#include "daqloop/core/files.hpp"

namespace daqloop::sim {
namespace {
namespace fs = std::filesystem;

/// A module or a package, and the characters that it takes up.
struct Definition {
  std::string name;
  bool is_package = false;
  std::size_t begin = 0;
  std::size_t end = 0;
};

bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '$';
}

/// The next word from `at` on, outside comments and strings; empty at the end. Moves `at` past it.
std::string_view next_word(std::string_view text, std::size_t& at) {
  const auto skip_past = [&](std::string_view mark) {
    at = std::min(text.find(mark, at + 2), text.size()) + mark.size();
  };
  while (at < text.size() && !is_word_character(text[at])) {
    if (text.substr(at, 2) == "//") {
      skip_past("\n");
    } else if (text.substr(at, 2) == "/*") {
      skip_past("*/");
    } else if (text[at++] == '"') {
      while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
      ++at;
    }
  }
  const std::size_t begin = at = std::min(at, text.size());
  while (at < text.size() && is_word_character(text[at])) ++at;
  return text.substr(begin, at - begin);
}

std::vector<Definition> definitions_in(std::string_view text) {
  std::vector<Definition> found;
  std::size_t at = 0;
  for (auto word = next_word(text, at); !word.empty(); word = next_word(text, at)) {
    if (word == "module" || word == "package") {
      const std::size_t begin = at - word.size();
      std::string_view name = next_word(text, at);
      if (name == "automatic" || name == "static") name = next_word(text, at);
      found.push_back({std::string(name), word == "package", begin, text.size()});
    } else if ((word == "endmodule" || word == "endpackage") && !found.empty()) {
      const std::size_t label = text.find_first_not_of(" \t", at);
      if (label != std::string_view::npos && text[label] == ':') next_word(text, at);
      found.back().end = at;
    }
  }
  return found;
}

/// The files below a folder, in the order of their names, without hidden ones.
std::vector<fs::path> files_below(const fs::path& folder) {
  std::vector<fs::path> paths;
  std::error_code error;
  fs::recursive_directory_iterator entry(folder, fs::directory_options::follow_directory_symlink,
                                         error);
  for (; !error && entry != fs::end(entry); entry.increment(error)) {
    std::error_code unreadable;  // read_file() reports it, if the file is wanted.
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (!entry->is_directory(unreadable)) {
      paths.push_back(entry->path());
    }
  }
  if (error) throw InputError("{}: cannot read the folder: {}", folder.string(), error.message());
  std::sort(paths.begin(), paths.end());
  return paths;
}

std::vector<SourceFile> read_verilog(const fs::path& folder, const std::string& prefix) {
  std::vector<SourceFile> files;
  for (const fs::path& path : files_below(folder)) {
    const fs::path extension = path.extension();
    const bool compiled = extension == ".sv" || extension == ".v";
    if (!compiled && extension != ".svh" && extension != ".vh") continue;
    std::string name = prefix + "/" + path.lexically_relative(folder).string();
    // Verilator cuts names at a space, and expands $NAME in them.
    std::replace_if(
        name.begin(), name.end(), [](char c) { return c == ' ' || c == '$' || c == '"'; }, '~');
    std::string text = read_file(path);
    if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
    files.push_back({path, name, text, compiled});
  }
  return files;
}

/// Blanks the definitions with these names, keeping the line numbers, and lists them.
void remove_definitions(SourceFile& file, const std::set<std::string>& names,
                        std::vector<std::string>& removed) {
  for (const Definition& definition : definitions_in(file.text)) {
    if (!names.contains(definition.name)) continue;
    for (std::size_t i = definition.begin; i < definition.end; ++i) {
      if (file.text[i] != '\n') file.text[i] = ' ';
    }
    removed.push_back(definition.name);
  }
}

std::set<std::string> defined_names(const std::vector<SourceFile>& files) {
  std::map<std::string, fs::path> origins;
  std::set<std::string> names;
  for (const SourceFile& file : files) {
    for (const Definition& definition : definitions_in(file.text)) {
      const auto [earlier, is_new] = origins.emplace(definition.name, file.origin);
      if (!is_new && earlier->second != file.origin) {  // One file may hold `ifdef variants.
        throw InputError("{}: {} is also defined in {}", file.origin.string(), definition.name,
                         earlier->second.string());
      }
      if (file.compiled) names.insert(definition.name);
    }
  }
  return names;
}

fs::path shipped_folder(const char* name) {
  fs::path folder = install_root() / "share" / "daqloop" / name;
  if (!is_directory(folder)) {
    throw MachineError("{}: is missing: keep bin/ and share/ together", folder.string());
  }
  return folder;
}

// Those that replace parts of our other boards would not compile without those boards' packages.
std::vector<SourceFile> replacements_for(const RtlSources& board, const fs::path& folder) {
  std::set<std::string> foreign = defined_names(read_verilog(shipped_folder("rtl"), "rtl"));
  for (const std::string& name : defined_names(board.files)) foreign.erase(name);
  std::vector<SourceFile> theirs = read_verilog(folder, "replacements");
  std::erase_if(theirs, [&](const SourceFile& file) {
    const std::vector<Definition> all = definitions_in(file.text);
    return file.compiled && !all.empty() &&
           std::all_of(all.begin(), all.end(),
                       [&](const Definition& each) { return foreign.contains(each.name); });
  });
  return theirs;
}

void make_replacements(RtlSources& sources, const BoardRecipe& recipe) {
  const std::vector<SourceFile> theirs = replacements_for(sources, recipe.replacements);
  const std::set<std::string> names = defined_names(theirs);
  for (SourceFile& file : sources.files) remove_definitions(file, names, sources.replaced_modules);
  if (sources.replaced_modules.empty()) {
    throw InputError("{}: replaces nothing: no .sv or .v file in it defines a module of {}",
                     recipe.replacements.string(), recipe.top);
  }
  // A module renamed by mistake would leave ours to pass in its place.
  const std::set<std::string> still_ours = defined_names(sources.files);
  for (const SourceFile& file : theirs) {
    if (const std::string stem = file.origin.stem(); file.compiled && still_ours.contains(stem)) {
      throw InputError("{}: does not define {}, so ours would run in its place",
                       file.origin.string(), stem);
    }
  }
  std::sort(sources.replaced_modules.begin(), sources.replaced_modules.end());
  sources.files.insert(sources.files.end(), theirs.begin(), theirs.end());
}

}  // namespace

RtlSources read_rtl(const BoardRecipe& recipe) {
  RtlSources sources;
  for (std::size_t i = 0; i < recipe.folders.size(); ++i) {
    const fs::path& folder = recipe.folders[i];
    const std::vector<SourceFile> files = read_verilog(
        folder.is_absolute() ? folder : shipped_folder("rtl") / folder, fmt::format("rtl{}", i));
    sources.files.insert(sources.files.end(), files.begin(), files.end());
  }
  if (!recipe.replacements.empty()) make_replacements(sources, recipe);

  // A package must come before its users.
  std::stable_partition(sources.files.begin(), sources.files.end(), [](const SourceFile& file) {
    const std::vector<Definition> definitions = definitions_in(file.text);
    return !definitions.empty() && definitions.front().is_package;
  });
  return sources;
}

bool is_meant_for_board(const BoardRecipe& recipe) {
  const std::set<std::string> ours = defined_names(read_rtl({recipe.top, recipe.folders}).files);
  const std::vector<SourceFile> theirs = read_verilog(recipe.replacements, "replacements");
  std::set<std::string> names = defined_names(theirs);
  for (const SourceFile& file : theirs) {
    if (file.compiled) names.insert(file.origin.stem());
  }
  return std::any_of(names.begin(), names.end(),
                     [&](const std::string& name) { return ours.contains(name); });
}

std::vector<SourceFile> read_driver() {
  const fs::path folder = shipped_folder("driver");
  std::vector<SourceFile> files;
  for (const fs::path& path : files_below(folder)) {
    const fs::path extension = path.extension();
    if (extension != ".cpp" && extension != ".hpp" && extension != ".h") continue;
    files.push_back(
        {path, path.lexically_relative(folder).string(), read_file(path), extension == ".cpp"});
  }
  return files;
}

}  // namespace daqloop::sim
