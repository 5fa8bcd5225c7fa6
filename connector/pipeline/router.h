#pragma once

#include <vector>

#include "delivery/parcel.h"
#include "pipeline/plan.h"
#include "pipeline/slots.h"

namespace penstock {

// Gives shaped records to the sinks whose `when` they pass, and fills their slots. Part of a
// `Processor`.
class Router {
 public:
  Router(const Plan& plan, Sandbox& sandbox, config::Problems& problems);

  // Stations are numbered: decoding, the steps, the sinks, and last the want of a sink.
  [[nodiscard]] size_t station_count() const { return station_of(routes_.size()) + 1; }

  // Adds the record's items and rejections.
  void route(Record& record, Parcel& parcel);

 private:
  struct Route {
    const std::string* name;
    bool skips_tombstones;
    bool rejects_tombstones;
    bool deletes;
    Condition when;
    std::vector<SlotFiller> slots;
  };

  [[nodiscard]] size_t station_of(size_t sink) const { return 1 + plan_.steps.size() + sink; }
  // Returns whether the record is for this sink.
  RecordResult<bool> offer(Record& record, uint16_t sink, Parcel& parcel);
  uint64_t key_hash(const Record& record);
  void reject(const Record& record, size_t sink, RecordError error, Parcel& parcel);

  const Plan& plan_;
  Document& document_;
  std::vector<Route> routes_;
  CellBuffer cells_;
};

}  // namespace penstock
