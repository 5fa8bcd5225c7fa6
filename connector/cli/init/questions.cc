#include "cli/init/questions.h"

#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "base/text.h"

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

std::string table_for(const std::string& topic) {
  std::string name = to_lower(topic).substr(0, 63);
  std::ranges::replace_if(name, std::not_fn(is_name_char), '_');
  return name;
}

}  // namespace

Result<> complete_answers(InitOptions& answers) {
  ask(answers.brokers, "Kafka's brokers", "localhost:9092");
  ask(answers.topic, "The topic to read", "");
  if (answers.topic.empty()) return fail("name the topic to read, with --topic");
  if (auto valid = kafka::check_topic_name({.text = answers.topic}); !valid) return valid;
  ask(answers.group, "The consumer group", answers.topic + "-penstock");
  ask(answers.sink, "Where the records go: postgres, http, file or stdout",
      answers.url.starts_with("http") ? "http"
      : answers.dir.empty()           ? "postgres"
                                      : "file");
  if (answers.sink == "postgres") {
    ask(answers.url, "The database's URL, or nothing for $DATABASE_URL", "");
    ask(answers.table, "The table", table_for(answers.topic));
  } else if (answers.sink == "http") {
    ask(answers.url, "The service's URL, or nothing for $SERVICE_URL", "");
  } else if (answers.sink == "file") {
    ask(answers.dir, "The folder", answers.topic);
  } else if (answers.sink != "stdout") {
    return fail(R"(the sink must be postgres, http, file or stdout, not "{}")", answers.sink);
  }
  if (answers.sink != "postgres" && (!answers.key.empty() || !answers.table.empty()))
    return fail("--table and --key are for a Postgres sink");
  ask(answers.file, "The file to write", table_for(answers.topic) + ".yaml");
  return {};
}

}  // namespace penstock::cli
