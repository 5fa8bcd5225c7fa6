#include "support/offline.h"

#include <stdexcept>

#include "base/text.h"
#include "builtin_sinks.h"
#include "support/test_log.h"

namespace penstock {

std::string TestRecord::header(const std::string& name) const {
  std::string found = "(none)";
  for (const auto& [each, text] : headers) {
    if (each == name) found = text.value_or("(null)");
  }
  return found;
}

Offline::Offline(const std::string& yaml,
                 const std::vector<std::pair<std::string, std::string>>& files,
                 const config::ReadOptions& options) {
  for (const auto& [name, content] : files) scratch.write(name, content);
  std::string text = yaml + "\n";
  if (!yaml.contains("source:")) text += offline_source;
  if (!yaml.contains("sinks:")) text += "sinks: {out: {type: stdout}}\n";
  config::Problems problems;
  const Logger log = test_log();
  plan_ = load_plan(scratch.write("p.yaml", text), builtin_sinks(), log, options, problems);
  problems_ = join(problems.lines(log.secrets()), "\n");
  replace_all(problems_, scratch.path(), "");
}

Plan& Offline::plan() {
  if (!plan_) throw std::runtime_error{problems_};
  return *plan_;
}

std::unique_ptr<Writer> Offline::writer() {
  return std::get<0>(std::move(plan().sinks.front().sink->open(plan().sink_context(), 1).front()));
}

std::unique_ptr<CheckpointWriter> Offline::checkpoint_writer() {
  return std::get<1>(std::move(plan().sinks.front().sink->open(plan().sink_context(), 1).front()));
}

std::unique_ptr<ProcessedChunk> Offline::process(const std::vector<TestRecord>& records,
                                                 Offset first) {
  config::Problems problems;
  if (!processor_ || processor_->is_spent())
    processor_ = std::make_unique<Processor>(plan(), nullptr, problems);
  auto chunk = std::make_shared<Chunk>(Partition{"orders", 3}, first);
  for (const TestRecord& record : records) {
    std::vector<Header> headers;
    headers.reserve(record.headers.size());
    for (const auto& [name, value] : record.headers) headers.push_back({name, value});
    chunk->append({.offset = chunk->end,
                   .timestamp = 1700000000123,
                   .key = record.key,
                   .value = record.value,
                   .headers = headers});
  }
  PartitionBacklog backlog;
  backlog.add(chunk);
  auto processed_chunk = processor_->process(backlog);
  // A processed chunk is cut short when it takes long, as it may on a busy machine.
  return backlog.is_empty() ? std::move(processed_chunk) : process(records, first);
}

std::vector<std::string> Offline::run(const TestRecord& record) {
  const auto processed_chunk = process({record});
  std::vector<std::string> results;
  for (const Item& item : processed_chunk->items) {
    std::vector<std::string> cells;
    for (const Cell& cell : item.cells) cells.emplace_back(cell.text());
    results.push_back(join(cells, "|"));
  }
  for (const Rejection& rejection : processed_chunk->rejections) {
    results.push_back(rejection.letter.error.type + ": " + rejection.letter.error.message);
  }
  return results;
}

std::string Offline::operator()(const std::string& value) {
  const auto results = run({value});
  return results.empty() ? "dropped" : join(results, " + ");
}

std::string script_pipeline(const std::string& body, const std::string& more) {
  std::string script =
      "return function(record, params) local value = record.value " + body + "\nend";
  replace_all(script, "\n", "\n      ");
  return "transforms:\n  - script: |\n      " + script + "\n" + more;
}

std::vector<TestRecord> records_of(const std::vector<std::string>& values) {
  std::vector<TestRecord> records;
  records.reserve(values.size());
  for (const std::string& value : values) records.push_back({value});
  return records;
}

std::vector<const Item*> batch_of(const ProcessedChunk& processed_chunk) {
  std::vector<const Item*> batch;
  batch.reserve(processed_chunk.items.size());
  for (const Item& item : processed_chunk.items) batch.push_back(&item);
  return batch;
}

}  // namespace penstock
