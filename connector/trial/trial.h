#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/processor.h"
#include "trial/trace.h"

namespace penstock {

// What a sink would be given for one record, or one part of it.
struct SinkOutput {
  std::string sink;
  std::string part;
  // JSON: the body, the row, or a statement's arguments. `null` for a delete.
  std::string data;
  // A JSON object with what else the record decides, under the names of the settings: `url`,
  // `table`, `dir`, `key`, headers, and `delete` for the key of a delete.
  std::string address;
};

struct TrialResult {
  std::vector<SinkOutput> outputs;
  // They point to the message in `processed`.
  std::vector<DeadLetter> letters;
  RecordCounts counts;
  // Empty unless the trial traces.
  Trace trace;
  // What the sinks would be given.
  std::unique_ptr<ProcessedChunk> processed;
};

// Takes single records through the very code that runs a pipeline, and writes nothing. Must be
// made, used and destroyed on one thread.
class Trial {
 public:
  // While a record waits for a service, `gives_up` is asked for a reason to stop waiting.
  Trial(const Plan& plan, Services& services, std::function<std::optional<std::string>()> gives_up)
      : plan_(plan), services_(services), gives_up_(std::move(gives_up)) {}

  // Call before the first record.
  void enable_trace() { traces_ = true; }

  Result<TrialResult> run(std::shared_ptr<const Chunk> record);
  // The same, as a sink would be given it.
  Result<std::unique_ptr<ProcessedChunk>> process(std::shared_ptr<const Chunk> record);

 private:
  const Plan& plan_;
  Services& services_;
  std::function<std::optional<std::string>()> gives_up_;
  bool traces_ = false;
  Trace trace_;
  std::optional<Processor> processor_;
};

// For input that is written by hand: binary formats are taken to be JSON.
void use_written_formats(Plan& plan);

// The source's first topic that is no pattern, or `fallback`.
[[nodiscard]] std::string first_topic(const Plan& plan, const std::string& fallback);

// For a person who is waiting: a service that is down ends the trial at once.
void make_impatient(Plan& plan);

}  // namespace penstock
