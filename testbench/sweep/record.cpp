#include "daqloop/testbench/sweep/record.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "daqloop/testbench/json_count.hpp"
#include "daqloop/testbench/loop/estimators.hpp"

namespace daqloop::testbench::sweep {
namespace {

using Json = nlohmann::json;

// JSON has no number for what is not finite.
Json stored(double value) {
  return std::isfinite(value) ? Json(value) : Json(fmt::to_string(value));
}

double number_or_nan(const Json& json) {
  return json.is_string() ? std::stod(json.get<std::string>()) : json.get<double>();
}

Json stored(const Moments& moments) {
  return {moments.count(), stored(moments.count() > 0 ? moments.mean() : 0),
          stored(moments.squares())};
}

Moments moments_in(const Json& json) {
  return {count_in(json.at(0)), number_or_nan(json.at(1)), number_or_nan(json.at(2))};
}

Json stored(const std::map<std::string, double>& numbers) {
  Json object = Json::object();
  for (const auto& [name, value] : numbers) object[name] = stored(value);
  return object;
}

std::map<std::string, double> numbers_in(const Json& json) {
  std::map<std::string, double> numbers;
  for (const auto& [name, value] : json.items()) numbers[name] = number_or_nan(value);
  return numbers;
}

CheckKind kind_named(const std::string& name) {
  using enum CheckKind;
  for (const CheckKind kind : {protocol, exact, numeric, physics, accounting, throughput}) {
    if (to_text(kind) == name) return kind;
  }
  throw std::invalid_argument("no kind of check is called " + name);
}

Check estimators_tallied(const Estimates& estimates, const Texts& estimators) {
  Check check{"estimators_tallied", CheckKind::accounting, estimators.size()};
  for (const std::string& name : estimators) {
    const auto first = estimates.lower_bound({name, ""});
    if (first != estimates.end() && first->first.estimator == name) continue;
    ++check.value;
    check.detail = fmt::format("the case gave no errors of the estimator {}", name);
  }
  return check;
}

}  // namespace

bool Record::passed() const {
  const auto gates = [](const Check& check) { return check.kind != CheckKind::physics; };
  return std::ranges::any_of(findings.checks, gates) &&
         std::ranges::all_of(findings.checks,
                             [&](const Check& check) { return !gates(check) || check.passed(); });
}

bool Record::has(const Texts& wanted_estimators) const {
  return std::ranges::all_of(wanted_estimators, [&](const std::string& name) {
    return std::ranges::count(estimators, name) > 0;
  });
}

Record record_of(Result result, const Texts& estimators) {
  Record record{estimators, std::move(result.findings), std::move(result.rtl_hash)};
  std::vector<Check>& checks = record.findings.checks;
  if (record.passed() && estimators.at(0) != kUsualEstimators)
    checks.push_back(estimators_tallied(record.findings.estimates, estimators));
  for (Check& check : checks) {
    if (check.passed()) check.detail.clear();
  }
  return record;
}

void extend(Record& record, Record more) {
  record.estimators.insert(record.estimators.end(), more.estimators.begin(), more.estimators.end());
  Findings& findings = record.findings;
  findings.estimates.merge(more.findings.estimates);
  findings.metrics.merge(more.findings.metrics);
  findings.standard_errors.merge(more.findings.standard_errors);
  for (Check& check : more.findings.checks) {
    const auto same = std::ranges::find(findings.checks, check.name, &Check::name);
    if (same == findings.checks.end()) {
      findings.checks.push_back(std::move(check));
    } else if (!check.passed() && same->passed()) {
      *same = std::move(check);
    }
  }
  for (std::string& note : more.findings.notes) {
    if (std::ranges::count(findings.notes, note) == 0) findings.notes.push_back(std::move(note));
  }
}

std::string to_json(const Record& record) {
  const Findings& findings = record.findings;
  Json checks = Json::array();
  for (const Check& check : findings.checks) {
    checks.push_back({check.name, to_text(check.kind), check.compared, stored(check.value),
                      check.bound == Check::Bound::at_most ? "<=" : ">=", stored(check.limit),
                      check.detail});
  }
  Json estimates = Json::array();
  for (const auto& [key, tally] : findings.estimates) {
    estimates.push_back({key.estimator, key.quantity, stored(tally.errors),
                         stored(tally.relative_errors), stored(tally.truths),
                         stored(tally.squared_bounds), tally.failed, stored(tally.seconds),
                         tally.independent});
  }
  return Json{{"estimators", record.estimators},
              {"rtl_hash", record.rtl_hash},
              {"checks", checks},
              {"metrics", stored(findings.metrics)},
              {"standard_errors", stored(findings.standard_errors)},
              {"notes", findings.notes},
              {"estimates", estimates}}
      .dump(-1, ' ', false, Json::error_handler_t::replace);
}

Record record_from(std::string_view json) try {
  const Json whole = Json::parse(json);
  Record record{whole.at("estimators").get<Texts>(),
                Findings{.metrics = numbers_in(whole.at("metrics")),
                         .notes = whole.at("notes").get<Texts>(),
                         .standard_errors = numbers_in(whole.at("standard_errors"))},
                whole.at("rtl_hash")};
  for (const Json& row : whole.at("checks")) {
    record.findings.checks.push_back(
        {row.at(0), kind_named(row.at(1)), count_in(row.at(2)), number_or_nan(row.at(3)),
         number_or_nan(row.at(5)), row.at(6),
         row.at(4) == "<=" ? Check::Bound::at_most : Check::Bound::at_least});
  }
  for (const Json& row : whole.at("estimates")) {
    record.findings.estimates[{row.at(0), row.at(1)}] = {moments_in(row.at(2)),
                                                         moments_in(row.at(3)),
                                                         moments_in(row.at(4)),
                                                         moments_in(row.at(5)),
                                                         count_in(row.at(6)),
                                                         number_or_nan(row.at(7)),
                                                         row.at(8)};
  }
  return record;
} catch (const Json::exception& error) {
  throw std::invalid_argument(error.what());
}

}  // namespace daqloop::testbench::sweep
