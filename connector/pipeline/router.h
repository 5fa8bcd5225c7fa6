#pragma once

#include <vector>

#include "delivery/processed_chunk.h"
#include "pipeline/plan.h"
#include "pipeline/slots.h"

namespace penstock {

// Gives shaped records to the sinks whose `when` they pass, and fills their slots. Part of a
// `Processor`.
class Router {
 public:
  Router(const Plan& plan, Sandbox& sandbox, config::Problems& problems);

  // Components are numbered: decoding, the steps, the sinks, and last the want of a sink.
  [[nodiscard]] size_t component_index_count() const {
    return component_index_of(routes_.size()) + 1;
  }

  // Adds the record's items and rejections.
  void route(Record& record, ProcessedChunk& processed_chunk);

 private:
  struct Route {
    const std::string* name;
    bool skips_tombstones;
    bool rejects_tombstones;
    bool deletes;
    Condition when;
    std::vector<SlotFiller> slots;
  };

  [[nodiscard]] size_t component_index_of(size_t sink) const {
    return 1 + plan_.steps.size() + sink;
  }
  // Returns whether the record is for this sink.
  RecordResult<bool> offer(Record& record, uint16_t sink, ProcessedChunk& processed_chunk);
  uint64_t key_hash(const Record& record);
  void reject(const Record& record, size_t sink, RecordError error,
              ProcessedChunk& processed_chunk);

  const Plan& plan_;
  Document& document_;
  std::vector<Route> routes_;
  CellBuffer cells_;
};

}  // namespace penstock
