#include "cli/init/drafts.h"

#include "base/json_text.h"
#include "base/text.h"
#include "config/yaml_text.h"

namespace penstock::cli {
namespace {

using config::without_variables;
using config::yaml_scalar;

std::string draft_sink(const InitOptions& answers, const SinkDraft& sink,
                       const SampleGuesses& guesses) {
  const std::string variable = sink.url_variable(answers);
  return sink.draft_entry(
      answers, variable.empty() ? yaml_scalar(answers.url) : "${" + variable + "}", guesses);
}

}  // namespace

std::string draft_source(const InitOptions& answers, const FormatGuesses& formats) {
  std::string text = fmt::format(R"(source:
  brokers: {}
  topics: [{}]
  group: {}  # holds the offsets; run more copies to share the work
  start_from: earliest  # where a new group starts: earliest, latest or a time
  format: {}
)",
                                 yaml_scalar(answers.brokers), yaml_scalar(answers.topic),
                                 yaml_scalar(answers.group), formats.value);
  if (!answers.schema.empty()) {
    // A path in the file starts at the file's own folder.
    const auto folder = std::filesystem::absolute(answers.file).parent_path();
    text += fmt::format("  schema: {}\n",
                        yaml_scalar(std::filesystem::proximate(answers.schema, folder).string()));
  }
  if (!answers.message.empty())
    text += fmt::format("  message: {}\n", yaml_scalar(answers.message));
  if (formats.key != "text") text += fmt::format("  key_format: {}\n", formats.key);
  if (formats.value == "registry")
    text += fmt::format("  registry:\n    url: {}\n", answers.registry.contains('@')
                                                          ? "${REGISTRY_URL}"
                                                          : yaml_scalar(answers.registry));
  if (!answers.ca_file.empty()) {
    text += fmt::format("  tls:\n    ca_file: {}\n",
                        yaml_scalar(std::filesystem::absolute(answers.ca_file).string()));
  } else if (answers.tls) {
    text += "  tls: true\n";
  }
  if (answers.sasl_username.empty()) return text;
  return text +
         fmt::format(
             "  sasl:\n    mechanism: {}\n    username: {}\n    password: ${{KAFKA_PASSWORD}}\n",
             answers.sasl_mechanism, yaml_scalar(answers.sasl_username));
}

std::string draft_pipeline(const InitOptions& answers, const FormatGuesses& formats,
                           const SinkDraft& sink, const SampleGuesses& guesses) {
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
                     draft_source(answers, formats), draft_sink(answers, sink, guesses),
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
