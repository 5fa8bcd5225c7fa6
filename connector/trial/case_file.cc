#include "trial/case_file.h"

#include "base/files.h"
#include "base/text.h"
#include "trial/trial.h"

namespace penstock {
namespace {

using config::Option;
using config::Type;
using config::Value;

std::optional<int64_t> to_milliseconds(const std::string& text) {
  const auto time = parse_time(text);
  if (!time) return parse_integer(text);
  return std::chrono::floor<Duration>(time->time_since_epoch()).count();
}

Result<> check_timestamp(const Value& timestamp) {
  if (to_milliseconds(timestamp.text)) return {};
  return fail(R"("timestamp" must be milliseconds, or a time such as 2026-03-15T08:00:00Z)");
}

Result<> check_is_list(const Value& entries) {
  if (entries.text.starts_with('[')) return {};
  return fail(R"("{}" takes a list with an entry for each record, such as [{{id: 1}}], or [])",
              entries.key);
}

std::vector<TestCase> read_cases(const config::Yaml& yaml, const Option& schema, const Plan& plan,
                                 config::Problems& problems) {
  const Value root = config::read(yaml, schema, {}, plan.log.secrets(), problems);
  std::vector<TestCase> cases;
  for (const Value& section : root["tests"].children)
    cases.emplace_back(config::fields_of<TestCase>(section)).where = section.where;
  return cases;
}

}  // namespace

void check_case(const TestCase& test, const Plan& plan, config::Problems& problems) {
  const auto& expect = test.expect;
  std::vector<std::string> sinks;
  std::ranges::transform(plan.delivery.sinks, std::back_inserter(sinks), &SinkPolicy::name);
  for (const Value* entries : {&expect->sinks, &expect->to}) {
    for (const Value& sink : entries->children) {
      if (std::ranges::count(sinks, sink.key) == 0)
        problems.error(sink.where, R"(the pipeline has no sink "{}"; it has {})", sink.key,
                       join(sinks, ", "));
    }
  }
  const auto says_something = [](const Value& each) {
    return each.is_misspelt || (each.given && (!each.text.empty() || !each.children.empty()));
  };
  if (expect && std::ranges::none_of(expect.children, says_something))
    problems.error(expect.where, R"("expect" says nothing; give sinks, dropped or dead_letter)");
  if (expect->message.given && !expect->dead_letter.given)
    problems.error(expect->message.where, R"("message" needs "dead_letter", the error's type)");
}

void CaseInput::declare(config::Binder& bind) {
  bind(value, {.name = "value",
               .type = Type::data,
               .help = "A string is the bytes themselves. None is a tombstone."});
  bind(key, {.name = "key", .type = Type::data, .help = "Likewise."});
  bind(
      headers,
      {.name = "headers", .type = Type::map, .help = "By name.", .children = {{.name = "header"}}});
  bind(topic, {.name = "topic", .help = "Its topic.", .computed_default = "the source's first"});
  bind(partition, {.name = "partition",
                   .type = Type::integer,
                   .help = "Its partition.",
                   .fallback = "0",
                   .max = std::numeric_limits<int32_t>::max()});
  bind(offset, {.name = "offset",
                .type = Type::integer,
                .help = "Its offset.",
                .fallback = "0",
                .max = int64_t{1} << 62});
  bind(timestamp, {.name = "timestamp",
                   .help = "Milliseconds, or a time.",
                   .fallback = "2026-01-01T00:00:00Z",
                   .check = check_timestamp});
}

void CaseAnswer::declare(config::Binder& bind) {
  bind(url, {.name = "url", .help = "How the request's URL must end."});
  bind(step, {.name = "step", .help = "The look-up's name."});
  bind(status, {.name = "status",
                .type = Type::integer,
                .help = "The reply's.",
                .fallback = "200",
                .min = 200,
                .max = 599});
  bind(body, {.name = "body", .type = Type::data, .help = "A string is the bytes themselves."});
}

void CaseExpectation::declare(config::Binder& bind) {
  const Option entries{.name = "sink", .type = Type::data, .check = check_is_list};
  bind(sinks, {.name = "sinks",
               .type = Type::map,
               .help = "All that each named sink gets.",
               .children = {entries}});
  bind(to, {.name = "to",
            .type = Type::map,
            .help = "Where each of those goes, as far as it is named.",
            .children = {entries}});
  bind(dropped, {.name = "dropped",
                 .type = Type::boolean,
                 .help = "Whether nothing at all comes of the record."});
  bind(dead_letter, {.name = "dead_letter", .help = "The error type of its dead letters."});
  bind(message, {.name = "message", .help = "A part of their message."});
}

void TestCase::declare(config::Binder& bind) {
  bind(name, {.name = "name", .help = "What the case shows.", .required = true});
  bind(input, {.name = "input", .help = "The record.", .required = true});
  bind(answers, {.name = "answers",
                 .type = Type::list,
                 .help = "What look-ups get. The first that matches counts.",
                 .children = {{.name = "answer",
                               .type = Type::section,
                               .children = config::options_of<CaseAnswer>()}}});
  bind(expect,
       {.name = "expect",
        .help = "Give sinks, to, dropped or dead_letter, or let penstock test --update write them.",
        .required = true});
}

Option case_file_schema() {
  const Option test{
      .name = "test", .type = Type::section, .children = config::options_of<TestCase>()};
  return {.name = "the file",
          .type = Type::section,
          .children = {{.name = "tests",
                        .type = Type::list,
                        .help = "A list of cases.",
                        .required = true,
                        .children = {test}}}};
}

std::optional<std::vector<TestCase>> load_cases(const std::filesystem::path& file, const Plan& plan,
                                                config::Problems& problems) {
  const auto text = read_file(file, MiB);
  if (!text) {
    problems.error({file}, "{}; the pipeline's cases go there, under \"tests\"", text.error());
    return std::nullopt;
  }
  return parse_cases(*text, file, plan, problems);
}

std::optional<std::vector<TestCase>> parse_cases(const std::string& text,
                                                 const std::filesystem::path& file,
                                                 const Plan& plan, config::Problems& problems) {
  const auto yaml = config::parse_yaml(text, file, problems);
  if (!yaml) return std::nullopt;
  std::vector<TestCase> cases = read_cases(*yaml, case_file_schema(), plan, problems);
  for (const TestCase& test : cases) check_case(test, plan, problems);
  if (problems.has_errors()) return std::nullopt;
  return cases;
}

std::optional<std::vector<TestCase>> read_outdated_cases(const config::Yaml& yaml, const Plan& plan,
                                                         config::Problems& problems) {
  Option schema = case_file_schema();
  auto& keys = schema.children.front().children.front().children;
  std::ranges::find(keys, "expect", &Option::name)->required = false;
  std::vector<TestCase> cases = read_cases(yaml, schema, plan, problems);
  if (problems.has_errors()) return std::nullopt;
  return cases;
}

std::optional<std::string> bytes_of(const Value& data) {
  if (!data || data.is("null")) return std::nullopt;
  Document json;
  const NodeId node = json.parse(data.text).value_or(no_node);
  return json.is(node, Kind::string) ? std::string{json.text(node)} : data.text;
}

std::shared_ptr<const Chunk> input_record(const CaseInput& input, const Plan& plan) {
  const Partition partition{input.topic ? input.topic.text : first_topic(plan, "test"),
                            *input.partition};
  std::vector<Header> headers;
  headers.reserve(input.headers.children.size());
  for (const Value& header : input.headers.children) headers.push_back({header.key, header.text});
  const auto key = bytes_of(input.key);
  const auto value = bytes_of(input.value);
  return Chunk::of({&partition, *input.offset, to_milliseconds(input.timestamp.text).value_or(0),
                    key, value, headers});
}

}  // namespace penstock
