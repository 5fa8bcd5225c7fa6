#include "cli/init/drafts.h"

#include <algorithm>

#include "base/json_text.h"
#include "base/text.h"

namespace penstock::cli {
namespace {

std::string without_variables(std::string text) {
  replace_all(text, "${", "$${");
  return text;
}

std::string scalar(std::string_view text) {
  const auto is_plain = [](char c) {
    return is_name_char(c) || c == '.' || c == '-' || c == '/' || c == ':';
  };
  const bool needs_no_quotes = !text.empty() && is_name_char(text.front()) && text.back() != ':' &&
                               to_lower(text) != "null" && std::ranges::all_of(text, is_plain);
  return needs_no_quotes ? std::string{text} : without_variables(json_string(text));
}

std::string url_of(const InitOptions& answers) {
  const std::string variable = url_variable(answers);
  return variable.empty() ? scalar(answers.url) : "${" + variable + "}";
}

std::string draft_postgres(const InitOptions& answers, const Guesses& guesses) {
  std::string text = fmt::format("  db:\n    type: postgres\n    url: {}\n    table: {}  # {}\n",
                                 url_of(answers), scalar(answers.table),
                                 guesses.format == "json" || guesses.format == "registry"
                                     ? "fields go to the columns of the same name"
                                     : "with the columns below");
  if (guesses.format == "text" || guesses.format == "bytes")
    text += "    columns: {key: key, value: value}\n";
  std::vector<std::string> key;
  std::ranges::transform(answers.key, std::back_inserter(key), scalar);
  if (!key.empty())
    return text +
           fmt::format("    mode: upsert  # a later record replaces the row\n    key: [{}]\n",
                       join(key, ", "));
  return text +
         fmt::format(
             R"(    delivery: exactly_once  # a row for each record, and no repeat after a crash
    # For one row for each key, give the table that primary key, and write instead:
    # mode: upsert
    # key: [{}]
)",
             scalar(guesses.id_field.empty() ? "id" : guesses.id_field));
}

std::string draft_sink(const InitOptions& answers, const Guesses& guesses) {
  if (answers.sink == "postgres") return draft_postgres(answers, guesses);
  if (answers.sink == "stdout") return "  out:\n    type: stdout\n";
  if (answers.sink == "http") {
    return fmt::format(R"(  service:
    type: http
    url: {}  # gets a POST for each record
    # format: ndjson  # for many records in one request
    # headers: {{Authorization: "Bearer ${{TOKEN}}"}}
)",
                       url_of(answers));
  }
  return fmt::format(R"(  archive:
    type: file
    dir: {}
    roll: {{size: 128MiB, age: 1m}}  # a file appears once it is whole
    delivery: exactly_once
)",
                     scalar(answers.dir));
}

}  // namespace

std::string url_variable(const InitOptions& answers) {
  const std::string& url = answers.url;
  const size_t at = url.rfind('@');
  const bool has_password = at != std::string::npos && url.find(':', url.find("//")) < at;
  if (answers.sink == "postgres")
    return url.empty() || has_password || url.contains("password") ? "DATABASE_URL" : "";
  return answers.sink == "http" && (url.empty() || url.contains('@') || url.contains('?'))
             ? "SERVICE_URL"
             : "";
}

std::string draft_source(const InitOptions& answers, const std::string& format) {
  std::string text =
      fmt::format(R"(source:
  brokers: {}
  topics: [{}]
  group: {}  # holds the offsets; run more copies to share the work
  start_from: earliest  # where a new group starts: earliest, latest or a time
  format: {}
)",
                  scalar(answers.brokers), scalar(answers.topic), scalar(answers.group), format);
  if (format == "registry")
    text +=
        fmt::format("  registry:\n    url: {}\n",
                    answers.registry.contains('@') ? "${REGISTRY_URL}" : scalar(answers.registry));
  if (!answers.ca_file.empty()) {
    text += fmt::format("  tls:\n    ca_file: {}\n",
                        scalar(std::filesystem::absolute(answers.ca_file).string()));
  } else if (answers.tls) {
    text += "  tls: true\n";
  }
  if (answers.sasl_username.empty()) return text;
  return text +
         fmt::format(
             "  sasl:\n    mechanism: {}\n    username: {}\n    password: ${{KAFKA_PASSWORD}}\n",
             answers.sasl_mechanism, scalar(answers.sasl_username));
}

std::string draft_pipeline(const InitOptions& answers, const Guesses& guesses) {
  return fmt::format(R"(# `penstock reference` describes every key.

{}
# Steps run in order on each record. `penstock preview` shows what they do.
# transforms:
#   - filter: value.status ~= "test"
#   - remove: [value.customer.email]
#   - set: {{value.source_topic: topic}}

sinks:
{}
# A record that fails goes to the topic {}.dlq; see `penstock dlq list`.

# Metrics, probes and a status page:
# admin: {{listen: "127.0.0.1:9464"}}
)",
                     draft_source(answers, guesses.format), draft_sink(answers, guesses),
                     printable(answers.group, 300));
}

std::string draft_case(const Message& message, std::string_view value, const TrialResult& result) {
  const bool is_one_line =
      printable(value, value.size() + 4) == value && trim(value) == value && !value.empty();
  std::string text = fmt::format("  - name: record {} {}\n    input:\n", record_id(message, ""),
                                 result.outputs.empty() ? "is a dead letter" : "is delivered");
  if (message.key && is_utf8(*message.key))
    text += fmt::format("      key: {}\n", json_string(*message.key));
  text += fmt::format("      value: {}\n    expect:\n",
                      is_one_line ? "|-\n        " + std::string{value} : json_string(value));
  return without_variables(
      text + (result.outputs.empty()
                  ? fmt::format("      dead_letter: {}\n", result.letters.front().error.type)
                  : fmt::format("      sinks:\n        {}:\n          - {}\n",
                                result.outputs.front().sink, result.outputs.front().data)));
}

}  // namespace penstock::cli
