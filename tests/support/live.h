#pragma once

#include "support/broker.h"
#include "support/program.h"

namespace penstock {

// A topic and a group of their own on the real Kafka, and the real program to run on them.
struct Live {
  explicit Live(int partitions = 1, const std::map<std::string, std::string>& topic_config = {});

  void produce(const std::vector<std::string>& values, int partition = -1) const;

  // Returns the pipeline file's path. `yaml` is all but the source, whose further keys are
  // `source`.
  [[nodiscard]] std::string write(const std::string& yaml) const;
  // Starts `penstock run` on such a file.
  [[nodiscard]] std::unique_ptr<Program> start(const std::string& yaml,
                                               const std::vector<std::string>& flags = {}) const;
  // With --until-end, and waits for it.
  [[nodiscard]] std::unique_ptr<Program> finish(const std::string& yaml) const;

  [[nodiscard]] std::vector<Offset> commits() const { return broker::commits(group, topic); }
  [[nodiscard]] Offset committed() const;
  [[nodiscard]] std::vector<TestRecord> letters() const { return broker::consume(group + ".dlq"); }
  [[nodiscard]] std::vector<std::string> output() const { return scratch.lines("out.jsonl"); }

  Scratch scratch;
  std::string topic = unique_name();
  std::string group = unique_name();
  std::string brokers = service("BROKERS");
  std::string topics = topic;
  // As in a flow map: `format: text, start_from: latest`.
  std::string source;
  std::string properties = "session.timeout.ms: 6000, heartbeat.interval.ms: 200";
};

inline const std::string file_sink = "sinks: {out: {type: file, path: out.jsonl}}\n";

// The numbers from `first` up to `end`, which are JSON values too.
std::vector<std::string> numbers(int first, int end);
std::vector<std::string> sorted(std::vector<std::string> lines);

}  // namespace penstock
