#pragma once

#include <vector>

#include "delivery/processed_chunk.h"
#include "pipeline/slots.h"
#include "pipeline/tracer.h"

namespace penstock {

// Gives transformed records to the sinks whose `when` they pass, runs each sink's own steps, and
// fills its slots. Part of a `Processor`.
class Router {
 public:
  Router(const Plan& plan, Sandbox& sandbox, config::Problems& problems, Tracer* tracer);

  // Components are numbered: decoding, the steps, the sinks, and last the case that no sink
  // matches.
  [[nodiscard]] size_t component_count() const { return component_index_of(routes_.size()) + 1; }

  // Adds the record's items and rejections.
  void route(Record& record, ProcessedChunk& processed);

 private:
  // What becomes of a record at one sink. For the record as a whole, the highest counts.
  enum class Outcome : uint8_t { unmatched, skipped, dropped, routed };

  struct Route {
    const std::string* name;
    Tombstones tombstones;
    Condition when;
    std::vector<Step> steps;
    // Without a look at `when`. A step that takes tombstones could give them a value.
    bool skips_tombstones = false;
    std::vector<SlotFiller> slots;
  };

  [[nodiscard]] size_t component_index_of(size_t sink) const {
    return 1 + plan_.steps.size() + sink;
  }
  Outcome offer(Record& record, uint16_t sink, ProcessedChunk& processed);
  Outcome transform(const Record& record, uint16_t sink, ProcessedChunk& processed);
  // Empty if a copy is too large.
  std::optional<Record> copy_of(Record record, size_t limit);
  Outcome deliver(Record& record, uint16_t sink, ProcessedChunk& processed);
  RecordResult<> add_item(Record& record, uint16_t sink, ProcessedChunk& processed);
  uint64_t key_hash(const Record& record);
  void reject(const Record& record, size_t sink, RecordError error, ProcessedChunk& processed);

  const Plan& plan_;
  Sandbox& sandbox_;
  Document& document_;
  Tracer* tracer_;
  std::vector<Route> routes_;
  CellBuffer cells_;
  // What has arrived at one of a sink's steps, and what has left it.
  std::vector<Record> parts_;
  std::vector<Record> next_parts_;
};

}  // namespace penstock
