#include "daqloop/testbench/mutate/schema.hpp"

#include <algorithm>

#include "daqloop/testbench/mutate/trials.hpp"

namespace daqloop::testbench::mutation {
namespace {

std::map<std::string, std::string> files_with(const Mutants& mutants) {
  std::map<std::string, std::string> files;
  for (const Mutant* mutant : mutants) {
    const Source& source = *mutant->source;
    if (!files.contains(source.path)) files[source.path] = with_switches(source, mutants);
  }
  return files;
}

std::optional<std::string> build_error(sim::BoardRecipe recipe, const Mutants& mutants) {
  for (auto& [path, text] : files_with(mutants)) recipe.edited_files[path] = std::move(text);
  try {
    sim::build_board(recipe);
    return std::nullopt;
  } catch (const InputError& error) {
    if (!blames_the_rtl(error)) throw MachineError("Verilator was stopped: {}", error.what());
    return error.what();
  }
}

bool is_named_in(const std::string& error, const Mutant& mutant) {
  const auto line = 1 + std::count(mutant.source->text.data(), mutant.site.code.data(), '\n');
  const std::string file = std::filesystem::path(mutant.source->path).filename();
  return error.find(fmt::format("/{}:{}:", file, line)) != std::string::npos;
}

/// Of mutants that do not compile together, one that tips the balance.
Mutants::const_iterator bisect(const Mutants& mutants, const BuildError& error_of) {
  auto sound_end = mutants.begin();
  auto faulty_end = mutants.end();
  while (faulty_end - sound_end > 1) {
    const auto middle = sound_end + (faulty_end - sound_end) / 2;
    (error_of({mutants.begin(), middle}) ? faulty_end : sound_end) = middle;
  }
  return sound_end;
}

}  // namespace

void keep_compiling(Mutants& mutants, const BuildError& error_of) {
  while (!mutants.empty()) {
    const std::optional<std::string> error = error_of(mutants);
    if (!error) return;
    const auto is_named = [&](const Mutant* mutant) { return is_named_in(*error, *mutant); };
    if (std::erase_if(mutants, is_named) == 0) mutants.erase(bisect(mutants, error_of));
  }
}

void build(Schema& schema) {
  keep_compiling(schema.mutants,
                 [&](const Mutants& some) { return build_error(schema.recipe, some); });
  schema.edited_files = files_with(schema.mutants);
}

}  // namespace daqloop::testbench::mutation
