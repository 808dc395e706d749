#include <gmock/gmock.h>

#include <algorithm>

#include "daqloop/core/error.hpp"
#include "daqloop/core/files.hpp"
#include "daqloop/core/random.hpp"
#include "fuzz/target.hpp"

namespace daqloop::fuzz {
namespace {

void damage(std::string& input, Random& random) {
  if (input.empty()) return;
  const std::size_t at = random.below(input.size());
  const std::size_t length = std::min<std::size_t>(1 << random.below(4), input.size() - at);
  switch (random.below(6)) {
    case 0: input.resize(at); break;
    case 1: input.erase(at, length); break;
    case 2: input.insert(at, input.substr(random.below(input.size()), 8 * length)); break;
    case 3: input.replace(at, length, length, "\xFF\x7F\x80 09"[random.below(7)]); break;
    default: input[at] = static_cast<char>(input[at] ^ 1 << random.below(8));
  }
}

class Fuzzed : public testing::TestWithParam<Target> {};

TEST_P(Fuzzed, AcceptsItsSeedsAndAnswersDamageSoundly) {
  const Target& target = GetParam();
  const std::vector<std::string> seeds = target.seeds();
  const TemporaryFolder folder;
  for (const std::string& seed : seeds) {
    const TemporaryFolder own(folder.path());
    target.parse(seed, own.path());
  }
  for (std::size_t round = 0; round < 1500; ++round) {
    Random random(1, target.name, round);
    std::string input = seeds[round % seeds.size()];
    for (std::size_t times = 1 + random.below(3); times > 0; --times) damage(input, random);
    ASSERT_NO_THROW(accepts(target, input)) << "round " << round;
  }
}

INSTANTIATE_TEST_SUITE_P(Parsers, Fuzzed, testing::ValuesIn(all_targets()),
                         [](const auto& target) { return target.param.name; });

TEST(StoredResults, RefuseACountThatIsNoWholeNumber) {
  const Target& target = *std::ranges::find(all_targets(), "stored_results", &Target::name);
  const std::string count = R"("luts": 9)";
  for (const char* tail : {"e110", ".5"}) {
    std::string result = target.seeds()[0];
    EXPECT_FALSE(accepts(target, result.insert(result.find(count) + count.size(), tail)));
  }
}

TEST(FuzzHarness, PassesOnlyRefusalsThatNameAFile) {
  using Folder = const std::filesystem::path&;
  const Target named{
      .parse = [](std::string_view, Folder at) { throw InputError("{}: no", at.string()); }};
  const Target nameless{.parse = [](std::string_view, Folder) { throw InputError("no"); }};
  const Target unsound{.parse = [](std::string_view, Folder) { require(false, "it holds"); }};
  EXPECT_FALSE(accepts(named, ""));
  EXPECT_THROW(accepts(nameless, ""), std::logic_error);
  EXPECT_THROW(accepts(unsound, ""), std::logic_error);
}

}  // namespace
}  // namespace daqloop::fuzz
