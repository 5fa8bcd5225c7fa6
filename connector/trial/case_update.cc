#include "trial/case_update.h"

#include "base/text.h"
#include "config/yaml_edit.h"
#include "pipeline/fingerprints.h"
#include "trial/case_runner.h"
#include "trial/expectation.h"

namespace penstock {
namespace {

struct Edit {
  size_t start = 0;
  size_t end = 0;
  std::string text;
};

bool is_outdated(const TestCase& test, const Plan& plan) {
  config::Problems problems;
  check_case(test, plan, problems);
  return !test.expect.given || problems.has_errors() || !run_case(test, plan).empty();
}

bool is_in_json(std::string_view text, const config::Yaml& test) {
  return test.is_flow &&
         text.substr(config::position_of(text, test.find("input")->where)).starts_with('"');
}

// Keeps the style of the old `expect`. A new one follows the input.
Edit edit_for(std::string_view text, const config::Yaml& test, const ExpectationText& expectation) {
  const config::Yaml* old = test.find("expect");
  const config::Yaml& entry = old != nullptr ? *old : *test.find("input");
  const size_t start = config::position_of(text, entry.where);
  const std::string new_line = (text.contains("\r\n") ? "\r\n" : "\n") +
                               std::string(static_cast<size_t>(entry.where.column - 1), ' ');
  const bool is_one_line =
      test.is_flow || (old != nullptr && old->is_flow && !old->children.empty());
  const size_t end =
      config::end_of_entry(text, entry, test.is_flow || (is_one_line && old != nullptr));
  const std::string value = is_one_line
                                ? ' ' + expectation.flow
                                : new_line + "  " + join(expectation.block, new_line + "  ");
  const std::string key = is_in_json(text, test) ? R"("expect":)" : "expect:";
  if (old != nullptr) return {start, end, key + value};
  return {end, end, (test.is_flow ? ", " : new_line) + key + value};
}

// Of whole lines, without those at either end that stay the same.
CaseUpdate::Change describe_edit(std::string_view text, const Edit& edit, const TestCase& test) {
  const size_t first = text.rfind('\n', edit.start - 1) + 1;
  const size_t last = std::min(text.find('\n', edit.end), text.size());
  const auto lines_with = [&](std::string_view middle) {
    const std::string whole = fmt::format("{}{}{}", text.substr(first, edit.start - first), middle,
                                          text.substr(edit.end, last - edit.end));
    std::vector<std::string> lines;
    for (const auto line : split(whole, '\n')) lines.emplace_back(line.substr(0, line.find('\r')));
    return lines;
  };
  auto removed = lines_with(text.substr(edit.start, edit.end - edit.start));
  auto added = lines_with(edit.text);
  while (!removed.empty() && !added.empty() && removed.back() == added.back()) {
    removed.pop_back();
    added.pop_back();
  }
  const auto [old_start, new_start] = std::ranges::mismatch(removed, added);
  return {*test.name, test.where, {old_start, removed.end()}, {new_start, added.end()}};
}

// The edits must mend their own cases, and change no input.
bool is_sound(const std::string& text, const std::filesystem::path& file, const Plan& plan,
              const std::vector<TestCase>& before, const std::vector<size_t>& mended) {
  config::Problems problems;
  const auto yaml = config::parse_yaml(text, file, problems);
  const auto cases = yaml ? read_outdated_cases(*yaml, plan, problems) : std::nullopt;
  const auto input_of = [](const TestCase& test) { return fingerprint_of_settings(test.input); };
  return cases && std::ranges::equal(*cases, before, {}, input_of, input_of) &&
         std::ranges::none_of(mended, [&](size_t i) { return is_outdated(cases->at(i), plan); });
}

// Empty if no expectation can be written.
std::optional<ExpectationText> new_expectation(const TestCase& test, const Plan& plan, bool is_json,
                                               config::Problems& problems) {
  const auto result = try_case(test, plan);
  if (!result) return std::nullopt;
  const auto is_like_first = [&](const DeadLetter& each) {
    return each.error.type == result->letters.front().error.type;
  };
  auto expectation = expectation_of(*result, *test.expect, plan, is_json);
  if (!std::ranges::all_of(result->letters, is_like_first)) {
    problems.warning(test.where, "not updated, since its parts fail with different error types");
  } else if (plan.log.secrets().redact(expectation.flow) != expectation.flow) {
    problems.warning(test.where, "not updated, since its result has a secret");
  } else {
    return expectation;
  }
  return std::nullopt;
}

}  // namespace

std::optional<CaseUpdate> update_cases(const std::string& text, const std::filesystem::path& file,
                                       const Plan& plan, config::Problems& problems) {
  const std::string body{without_bom(text)};
  const auto yaml = config::parse_yaml(body, file, problems);
  const auto cases = yaml ? read_outdated_cases(*yaml, plan, problems) : std::nullopt;
  if (!cases) return std::nullopt;
  CaseUpdate update{text.substr(0, text.size() - body.size())};
  std::vector<size_t> mended;
  size_t copied = 0;
  for (size_t i = 0; i < cases->size(); ++i) {
    const TestCase& test = cases->at(i);
    const config::Yaml& entry = yaml->find("tests")->children[i];
    const auto expectation = is_outdated(test, plan)
                                 ? new_expectation(test, plan, is_in_json(body, entry), problems)
                                 : std::nullopt;
    if (!expectation) continue;
    const Edit edit = edit_for(body, entry, *expectation);
    mended.push_back(i);
    // An entry that a merge has brought in stands elsewhere. The check below then fails.
    if (edit.start < copied) continue;
    update.text += body.substr(copied, edit.start - copied) + edit.text;
    copied = edit.end;
    update.changes.push_back(describe_edit(body, edit, test));
  }
  update.text += body.substr(copied);
  if (mended.empty() || is_sound(update.text, file, plan, *cases, mended)) return update;
  problems.error(
      {file}, R"(cannot be updated safely, as when cases share an "expect" through an anchor, or )"
              "an input ends in a |+ block; spell each out, or edit the file by hand");
  return std::nullopt;
}

}  // namespace penstock
