#include "cli/init/questions.h"

#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "base/text.h"
#include "builtin_sinks.h"
#include "config/yaml_text.h"

namespace penstock::cli {
namespace {

void ask(std::string& answer, const char* question, const std::string& usual) {
  if (!answer.empty()) return;
  if (isatty(STDIN_FILENO) == 1) {
    fmt::print(stderr, "{}{}: ", question, usual.empty() ? "" : " [" + usual + "]");
    std::getline(std::cin, answer);
    answer = std::string{trim(answer)};
  }
  if (answer.empty()) answer = usual;
}

SinkTypes offered_sinks() {
  SinkTypes types = builtin_sinks();
  std::erase_if(types, [](const SinkType& type) { return type.draft == nullptr; });
  return types;
}

Result<const SinkDraft*> choose_sink(InitOptions& answers) {
  const SinkTypes types = offered_sinks();
  std::vector<std::string> names = sinks_for_init();
  const std::string last = names.back();
  names.pop_back();
  const std::string choices = join(names, ", ") + " or " + last;
  const auto implied = std::ranges::find_if(
      types, [&](const SinkType& type) { return type.draft->is_implied_by(answers); });
  ask(answers.sink, ("Where the records go: " + choices).c_str(),
      (implied == types.end() ? types.front() : *implied).name);
  const auto chosen = std::ranges::find(types, answers.sink, &SinkType::name);
  if (chosen == types.end()) return fail(R"(the sink must be {}, not "{}")", choices, answers.sink);
  if (!answers.format.empty() && !chosen->draft->is_implied_by({.format = answers.format}))
    return fail("--format is not for a {} sink; remove it", chosen->title);
  if (chosen->draft->table() != nullptr || (answers.key.empty() && answers.table.empty()))
    return chosen->draft;
  if (chosen->draft->has_table_name()) {
    if (answers.key.empty()) return chosen->draft;
    return fail("--key is not for the {} sink, which only appends; remove it", chosen->title);
  }
  std::vector<std::string> with_table;
  for (const SinkType& type : types) {
    if (type.draft->table() != nullptr) with_table.push_back(type.title);
  }
  return fail("--table and --key are for a {} sink", join(with_table, " or "));
}

}  // namespace

std::vector<std::string> sinks_for_init() {
  std::vector<std::string> names;
  std::ranges::transform(offered_sinks(), std::back_inserter(names), &SinkType::name);
  return names;
}

Result<const SinkDraft*> complete_answers(InitOptions& answers) {
  ask(answers.brokers, "Kafka's brokers", "localhost:9092");
  ask(answers.topic, "The topic to read", "");
  if (answers.topic.empty()) return fail("name the topic to read, with --topic");
  if (auto valid = kafka::check_topic_name({.text = answers.topic}); !valid)
    return std::unexpected(valid.error());
  ask(answers.group, "The consumer group", answers.topic + "-penstock");
  const auto sink = choose_sink(answers);
  if (!sink) return sink;
  (*sink)->complete(answers, answers.topic, ask);
  ask(answers.file, "The file to write", config::plain_name_for(answers.topic) + ".yaml");
  return *sink;
}

}  // namespace penstock::cli
