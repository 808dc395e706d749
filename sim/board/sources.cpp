#include "daqloop/sim/board/sources.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string_view>

#include "daqloop/core/error.hpp"
#include "daqloop/core/files.hpp"
#include "daqloop/core/parameters.hpp"
#include "daqloop/sim/board/cache.hpp"
#include "daqloop/sim/board/connections.hpp"
#include "daqloop/sim/board/definitions.hpp"
#include "daqloop/sim/board/listed_parameters.hpp"
#include "daqloop/sim/board/memory_files.hpp"
#include "daqloop/sim/board/user_rtl.hpp"
#include "daqloop/sim/board/vhdl.hpp"

namespace daqloop::sim {
namespace {
namespace fs = std::filesystem;

std::vector<SourceFile> read_verilog(const fs::path& folder, const std::string& prefix) {
  std::vector<SourceFile> files;
  for (const fs::path& path : files_below(folder)) {
    const FileKind kind = kind_of(path);
    if (kind != FileKind::verilog && kind != FileKind::header) continue;
    files.push_back(read_source(path, prefix + "/" + path.lexically_relative(folder).string()));
    files.back().compiled = kind == FileKind::verilog;
  }
  return files;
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
      if (file.compiled || file.is_users) names.insert(definition.name);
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

std::vector<SourceFile> read_folders(const BoardRecipe& recipe) {
  std::vector<SourceFile> all;
  for (std::size_t i = 0; i < recipe.folders.size(); ++i) {
    const fs::path& folder = recipe.folders[i];
    std::vector<SourceFile> files = read_verilog(
        folder.is_absolute() ? folder : shipped_folder("rtl") / folder, fmt::format("rtl{}", i));
    // We ship no core for the shell, so that folder is of a user's chain.
    const bool is_users = folder.is_absolute() && recipe.top == "records_shell";
    for (SourceFile& file : files) file.is_users = is_users;
    all.insert(all.end(), files.begin(), files.end());
    if (is_users) (void)defined_names(all);  // Of two modules of one name, ours would run.
  }
  return all;
}

// A macro meant for their code must not turn our assertions off.
void keep_assertions(std::vector<SourceFile>& ours, const UserRtl& theirs) {
  const auto defines = [](const std::string& flag) { return flag.starts_with("-DSYNTHESIS="); };
  const auto holds = [](const SourceFile& file) {
    return file.text.find("define SYNTHESIS") != std::string::npos;
  };
  if (std::none_of(theirs.flags.begin(), theirs.flags.end(), defines) &&
      std::none_of(theirs.files.begin(), theirs.files.end(), holds)) {
    return;
  }
  for (SourceFile& file : ours) {
    for (std::size_t at = 0; (at = file.text.find("def SYNTHESIS", at)) != std::string::npos;)
      file.text.insert(at + 4, "DAQLOOP_");
  }
}

struct Merged {
  RtlSources sources;
  /// Of a file that is named after one of our modules, which still runs.
  std::optional<fs::path> misnamed;
  std::set<std::string> their_names;
};

// What this board does not use is left out: it would not be tested, and may need another board's
// packages.
Merged merge(const std::string& top, std::vector<SourceFile> files,
             const std::vector<SourceFile>& theirs) {
  const std::set<std::string> our_names = defined_names(files);
  const std::set<std::string> their_names = defined_names(theirs);
  for (SourceFile& file : files) remove_definitions(file.text, their_names);
  files.insert(files.end(), theirs.begin(), theirs.end());

  const std::set<std::string> used = used_names(files, top);
  std::set<std::string> unused = our_names;
  unused.insert(their_names.begin(), their_names.end());
  std::erase_if(unused, [&](const std::string& name) { return used.contains(name); });
  for (SourceFile& file : files) remove_definitions(file.text, unused);

  Merged merged{{.files = std::move(files)}, {}, their_names};
  for (const std::string& name : used) {
    if (our_names.contains(name) && their_names.contains(name))
      merged.sources.replaced_modules.push_back(name);
  }
  for (const SourceFile& file : theirs) {
    const std::string stem = lower_case(file.origin.stem().string());
    if (file.compiled && used.contains(stem) && our_names.contains(stem) &&
        !their_names.contains(stem)) {
      merged.misnamed = file.origin;
    }
  }
  return merged;
}

// A package must come before its users, which may be packages too.
void put_packages_first(std::vector<SourceFile>& files) {
  const auto has_package = [](const SourceFile& file) {
    const std::vector<Definition> definitions = definitions_in(file.text);
    return !definitions.empty() && definitions.front().is_package;
  };
  const auto end = std::stable_partition(files.begin(), files.end(), has_package);
  for (auto next = files.begin(); next != end; ++next) {
    const auto is_ready = [&](const SourceFile& file) {
      const std::set<std::string> words = words_in(file.text);
      return std::none_of(next, end, [&](const SourceFile& other) {
        return &other != &file && words.contains(definitions_in(other.text).front().name);
      });
    };
    if (const auto ready = std::find_if(next, end, is_ready); ready != end)
      std::rotate(next, ready, ready + 1);
  }
}

// A list's files keep their order. Each of ours comes as soon as the packages that it needs.
void fit_ours_in(std::vector<SourceFile>& files) {
  std::map<std::string, std::string> awaited;  // Packages, with their files' names.
  std::map<std::string, std::set<std::string>> our_words;
  for (const SourceFile& file : files) {
    if (!file.is_users || file.name.starts_with("rtl")) our_words[file.name] = words_in(file.text);
    for (const Definition& definition : definitions_in(file.text)) {
      if (definition.is_package) awaited[definition.name] = file.name;
    }
  }
  const auto can_be_next = [&](const SourceFile& file) {
    if (!our_words.contains(file.name))
      return true;  // Ours stand before them, and so have had their turn.
    const std::set<std::string>& words = our_words[file.name];
    return std::none_of(awaited.begin(), awaited.end(), [&](const auto& package) {
      return package.second != file.name && words.contains(package.first);
    });
  };
  for (auto next = files.begin(); next != files.end(); ++next) {
    if (const auto ready = std::find_if(next, files.end(), can_be_next); ready != files.end())
      std::rotate(next, ready, ready + 1);
    std::erase_if(awaited, [&](const auto& package) { return package.second == next->name; });
  }
}

std::vector<SourceFile> shipped_rtl() { return read_verilog(shipped_folder("rtl"), "rtl"); }

std::vector<SourceFile> joined(std::vector<SourceFile> files, const std::vector<SourceFile>& more) {
  files.insert(files.end(), more.begin(), more.end());
  return files;
}

RtlSources assemble(const BoardRecipe& recipe, const std::vector<SourceFile>& ours,
                    const UserRtl& theirs, const VhdlDesign& vhdl) {
  const std::vector<SourceFile> their_files = joined(theirs.files, vhdl.verilog());
  Merged merged = merge(recipe.top, ours, their_files);
  RtlSources& sources = merged.sources;
  refuse_encrypted(sources.files);
  if (const std::string& name = recipe.foreign_module; !name.empty()) {
    if (!merged.their_names.contains(name)) {
      throw InputError("{}: does not define the scenario's module {}.{}",
                       recipe.replacements.string(), name,
                       suggestion(name, {merged.their_names.begin(), merged.their_names.end()}));
    }
    std::erase(sources.replaced_modules, name);
    sources.replaced_modules.insert(sources.replaced_modules.begin(), name);
  } else if (sources.replaced_modules.empty()) {
    throw InputError("{}: replaces nothing: no file in it defines a module that {} uses",
                     recipe.replacements.string(), recipe.top);
  }
  if (merged.misnamed) {
    throw InputError("{}: does not define {}, so ours would run in its place",
                     merged.misnamed->string(), lower_case(merged.misnamed->stem().string()));
  }
  check_directions(ours, sources);
  theirs.is_ordered ? fit_ours_in(sources.files) : put_packages_first(sources.files);

  sources.flags = theirs.flags;
  if (!theirs.parameters.empty()) {
    const std::vector<std::string> flags = listed_parameter_flags(
        theirs.parameters, recipe, sources.files, joined(shipped_rtl(), their_files));
    sources.flags.insert(sources.flags.end(), flags.begin(), flags.end());
  }
  // For check_verilated().
  sources.flags.insert(sources.flags.end(), {"-Wwarn-WIDTH", "-Wwarn-PINMISSING"});
  return std::move(sources);
}

void apply_edits(const BoardRecipe& recipe, std::vector<SourceFile>& files) {
  for (SourceFile& file : files) {
    const auto edited = recipe.edited_files.find(listed_path(file));
    if (edited != recipe.edited_files.end()) file.text = edited->second;
  }
}

void note_origins(const std::vector<SourceFile>& files, std::vector<RtlFile>& origins) {
  for (const SourceFile& file : files) {
    if (file.compiled && words_in(file.text).empty()) continue;  // Replaced, or not used.
    const std::string path = listed_path(file);
    if (std::none_of(origins.begin(), origins.end(),
                     [&](const RtlFile& noted) { return file.is_users && noted.path == path; })) {
      origins.push_back({path, sha256_of_file(file.origin), file.is_users});
    }
  }
}

RtlSources with_replacements(const BoardRecipe& recipe, std::vector<SourceFile> ours) {
  UserRtl theirs = read_user_rtl(recipe.replacements, ours);
  apply_edits(recipe, theirs.files);
  keep_assertions(ours, theirs);
  VhdlDesign vhdl(theirs, ours);
  RtlSources sources = assemble(recipe, ours, theirs, vhdl);
  while (vhdl.synthesize_for(recipe, sources)) sources = assemble(recipe, ours, theirs, vhdl);
  note_origins(theirs.lists, sources.origins);
  note_origins(sources.files, sources.origins);
  if (vhdl.is_used()) note_origins(theirs.vhdl, sources.origins);
  return sources;
}

}  // namespace

std::set<std::string> used_names(const std::vector<SourceFile>& files, const std::string& top) {
  std::multimap<std::string, std::string_view> bodies;
  std::vector<std::string> due{top};
  const auto refer = [&](std::string_view text) {
    for (const std::string& word : words_in(text)) due.push_back(word);
  };
  for (const SourceFile& file : files) {
    const std::string_view text = file.text;
    std::size_t at = 0;
    for (const Definition& definition : definitions_in(text)) {
      if (definition.begin > at) refer(text.substr(at, definition.begin - at));
      bodies.emplace(definition.name,
                     text.substr(definition.begin, definition.end - definition.begin));
      at = std::max(at, definition.end);
    }
    refer(text.substr(at));
  }
  std::set<std::string> used;
  while (!due.empty()) {
    const std::string name = std::move(due.back());
    due.pop_back();
    const auto [first, last] = bodies.equal_range(name);
    if (first == last || !used.insert(name).second) continue;
    for (auto body = first; body != last; ++body) refer(body->second);
  }
  return used;
}

std::string listed_path(const SourceFile& file) {
  return file.is_users ? absolute(file.origin).lexically_normal()
                       : file.origin.parent_path().filename() / file.origin.filename();
}

RtlSources read_rtl(const BoardRecipe& recipe) {
  std::vector<SourceFile> ours = read_folders(recipe);
  apply_edits(recipe, ours);
  RtlSources sources;
  if (recipe.replacements.empty()) {
    sources.files = std::move(ours);
    put_packages_first(sources.files);
    note_origins(sources.files, sources.origins);
  } else {
    sources = with_replacements(recipe, std::move(ours));
  }
  if (reads_memories(sources.files))
    sources.memories = find_memory_files(sources.files, recipe.replacements);
  note_origins(sources.memories, sources.origins);
  return sources;
}

bool is_meant_for_board(const BoardRecipe& recipe, const fs::path& replacements) {
  const std::vector<SourceFile> ours = read_folders(recipe);
  const auto merged_with = [&](const fs::path& path) {
    const UserRtl theirs = read_user_rtl(path, ours);
    return merge(recipe.top, ours, joined(theirs.files, VhdlDesign(theirs, ours).verilog()));
  };
  const Merged merged = merged_with(replacements);
  if (recipe.foreign_module.empty())
    return merged.misnamed || !merged.sources.replaced_modules.empty();
  if (merged.their_names.contains(recipe.foreign_module) || recipe.replacements.empty())
    return true;
  for (const std::string& name :
       used_names(merged_with(recipe.replacements).sources.files, recipe.top)) {
    if (!merged.their_names.contains(name)) continue;
    throw InputError(
        "--rtl {}: defines {}, but not the foreign board's {}, so the {} of {} would run: give all "
        "of that board's files, its wrapper too, for instance in a file list",
        replacements.string(), name, recipe.foreign_module, name, recipe.replacements.string());
  }
  return false;
}

void write_copies(const fs::path& folder, const std::vector<SourceFile>& files) {
  for (const SourceFile& file : files) {
    create_directories((folder / file.name).parent_path());
    write_file(folder / file.name, file.text);
  }
}

std::vector<fs::path> files_below(const fs::path& folder) {
  // A link to a folder above it would be followed round and round.
  const auto leads_back = [](const fs::path& path, int depth) {
    std::error_code unreadable;
    for (fs::path above = path.parent_path(); depth-- >= 0; above = above.parent_path()) {
      if (fs::equivalent(path, above, unreadable)) return true;
    }
    return false;
  };
  std::vector<fs::path> paths;
  std::error_code error;
  fs::recursive_directory_iterator entry(folder, fs::directory_options::follow_directory_symlink,
                                         error);
  for (; !error && entry != fs::end(entry); entry.increment(error)) {
    std::error_code unreadable;  // read_file() reports it, if the file is wanted.
    const bool is_folder = entry->is_directory(unreadable);
    if (entry->path().filename().string().starts_with('.') ||
        (is_folder && leads_back(entry->path(), entry.depth()))) {
      entry.disable_recursion_pending();
    } else if (!is_folder) {
      paths.push_back(entry->path());
    }
  }
  if (error) throw InputError("{}: cannot read the folder: {}", folder.string(), error.message());
  std::sort(paths.begin(), paths.end());
  return paths;
}

SourceFile read_source(const fs::path& path, std::string name) {
  // Verilator cuts names at any blank, and expands $NAME in them.
  std::replace_if(
      name.begin(), name.end(),
      [](char c) { return static_cast<unsigned char>(c) <= ' ' || c == '$' || c == '"'; }, '~');
  std::string text = read_file(path);
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return {path, std::move(name), std::move(text)};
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
