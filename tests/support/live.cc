#include "support/live.h"

#include <algorithm>
#include <numeric>

namespace penstock {

Live::Live(int partitions, const std::map<std::string, std::string>& topic_config) {
  if (partitions > 0) broker::create_topic(topic, partitions, topic_config);
}

void Live::produce(const std::vector<std::string>& values, int partition) const {
  std::vector<TestRecord> records;
  records.reserve(values.size());
  for (const std::string& value : values) {
    records.push_back({.value = value,
                       .key = std::to_string(std::hash<std::string>{}(value) % 1000),
                       .partition = partition});
  }
  broker::produce(topic, records);
}

std::string Live::write(const std::string& yaml) const {
  const std::string text = fmt::format(
      "name: orders\nsource: {{brokers: '{}', topics: ['{}'], group: {}, commit_interval: 100ms, "
      "properties: {{{}}}, {}}}\n{}\n",
      brokers, topics, group, properties, source, yaml);
  return scratch.write(unique_name() + ".yaml", text);
}

std::unique_ptr<Program> Live::start(const std::string& yaml,
                                     const std::vector<std::string>& flags) const {
  std::vector<std::string> command{PENSTOCK_PROGRAM, "run", write(yaml)};
  command.insert(command.end(), flags.begin(), flags.end());
  return std::make_unique<Program>(command);
}

std::unique_ptr<Program> Live::finish(const std::string& yaml) const {
  auto program = start(yaml, {"--until-end"});
  program->wait();
  return program;
}

Offset Live::committed() const {
  const auto offsets = commits();
  return std::accumulate(offsets.begin(), offsets.end(), Offset{0});
}

std::vector<std::string> numbers(int first, int end) {
  std::vector<std::string> texts;
  for (int number = first; number < end; ++number) texts.push_back(std::to_string(number));
  return texts;
}

std::vector<std::string> sorted(std::vector<std::string> lines) {
  std::ranges::sort(lines, {}, [](const std::string& line) {
    return std::pair{line.size(), std::string_view{line}};
  });
  return lines;
}

}  // namespace penstock
