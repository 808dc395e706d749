#pragma once
#include <functional>

#include "daqloop/core/parameters.hpp"
#include "daqloop/sim/board/builder.hpp"

// The section `foreign` of a scenario: see docs/foreign-boards.md.
namespace daqloop::testbench::foreign {

/// As foreign.top, it lends our framer and packetizer to the user's kCore.
inline constexpr std::string_view kShell = "records_shell";
inline constexpr std::string_view kCore = "records_core";

/// The rows that every chain has, followed by its own.
ParameterTable parameters(const ParameterTable& chains_rows);
Parameter field_parameter(std::string name, std::string meaning);

bool is_foreign(const Parameters& parameters);
/// For a scenario of our own board: throws InputError if it sets a key of the section.
void refuse_declarations(const Parameters& parameters);
/// For commands that need our wire format: throws InputError if the board is foreign.
void refuse_foreign(const Parameters& parameters);
/// Throws InputError for a setting that neither the foreign loop nor the chain uses. `used` has the
/// chain's keys; one that ends in a dot stands for its section.
void refuse_unused(const Parameters& parameters, std::vector<std::string_view> used);

sim::BoardRecipe recipe_of(const Parameters& parameters);
/// For Chain::board_of.
std::function<sim::BoardRecipe(const Parameters&)> board_or(sim::BoardRecipe ours);

}  // namespace daqloop::testbench::foreign
