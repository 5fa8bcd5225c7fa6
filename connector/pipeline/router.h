#pragma once

#include <vector>

#include "delivery/processed_chunk.h"
#include "pipeline/plan.h"
#include "pipeline/slots.h"

namespace penstock {

// Gives transformed records to the sinks whose `when` they pass, and fills their slots. Part of a
// `Processor`.
class Router {
 public:
  Router(const Plan& plan, Sandbox& sandbox, config::Problems& problems);

  // Components are numbered: decoding, the steps, the sinks, and last the case that no sink
  // matches.
  [[nodiscard]] size_t component_count() const { return component_index_of(routes_.size()) + 1; }

  // Adds the record's items and rejections.
  void route(Record& record, ProcessedChunk& processed);

 private:
  struct Route {
    const std::string* name;
    Tombstones tombstones;
    Condition when;
    std::vector<SlotFiller> slots;
  };

  [[nodiscard]] size_t component_index_of(size_t sink) const {
    return 1 + plan_.steps.size() + sink;
  }
  // Returns whether the record is for this sink.
  RecordResult<bool> offer(Record& record, uint16_t sink, ProcessedChunk& processed);
  uint64_t key_hash(const Record& record);
  void reject(const Record& record, size_t sink, RecordError error, ProcessedChunk& processed);

  const Plan& plan_;
  Document& document_;
  std::vector<Route> routes_;
  CellBuffer cells_;
};

}  // namespace penstock
