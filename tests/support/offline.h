#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/processor.h"
#include "support/scratch.h"

namespace penstock {

using Nullable = std::optional<std::string>;
using TestHeaders = std::vector<std::pair<std::string, Nullable>>;

struct TestRecord {
  Nullable value;
  Nullable key;
  TestHeaders headers;
  // For producing: by default the partitioner's choice, and now.
  int partition = -1;
  int64_t timestamp = 0;
  Offset offset = 0;

  // The last one of that name, or "(none)".
  [[nodiscard]] std::string header(const std::string& name) const;
};

inline constexpr const char* offline_source = "source: {brokers: b, topics: [orders], group: g}\n";

// A pipeline file that is loaded and fed by hand, with no broker.
class Offline {
 public:
  // A source and a sink to standard output are added if the text has none.
  explicit Offline(const std::string& yaml,
                   const std::vector<std::pair<std::string, std::string>>& files = {},
                   const config::ReadOptions& options = {});

  // One a line, with the folder left out.
  [[nodiscard]] const std::string& problems() const { return problems_; }
  [[nodiscard]] Plan& plan();

  // Of the first sink.
  [[nodiscard]] std::unique_ptr<Writer> writer();
  [[nodiscard]] std::unique_ptr<CheckpointWriter> checkpoint_writer();

  // In partition 3 of "orders".
  std::unique_ptr<ProcessedChunk> process(const std::vector<TestRecord>& records,
                                          Offset first = 40);
  // Each item's cells, with | between them; then `type: message` for each rejection.
  std::vector<std::string> run(const TestRecord& record);
  // The same on one line, with " + " between them, or "dropped".
  std::string operator()(const std::string& value);

  Scratch scratch;

 private:
  std::string problems_;
  std::optional<Plan> plan_;
  std::unique_ptr<Processor> processor_;
};

// A pipeline with one script, which has `record` and `value`.
std::string script_pipeline(const std::string& body, const std::string& more = "");

std::vector<TestRecord> records_of(const std::vector<std::string>& values);

std::vector<const Item*> batch_of(const ProcessedChunk& processed_chunk);

// The `transforms` that make a record of each element.
inline const std::string splits_arrays = R"(transforms:
  - script: |
      return function(record)
        local parts = {}
        for i, element in ipairs(record.value) do parts[i] = record:with(element) end
        return parts
      end
)";

}  // namespace penstock
