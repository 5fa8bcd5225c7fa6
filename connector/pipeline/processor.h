#pragma once

#include <memory>
#include <vector>

#include "delivery/parcel.h"
#include "pipeline/plan.h"
#include "pipeline/slots.h"

namespace penstock {

// Takes records through a plan: decodes, transforms, routes and fills the sinks' slots. Each
// worker has its own, which must be made, used and destroyed on its thread.
class Processor {
 public:
  // Reports Lua that does not compile; process() must then not be called.
  Processor(const Plan& plan, config::Problems& problems);

  // Processes the chunk's messages from `next` on, and moves `next` past them. It stops early
  // once it has made or taken much, so that neither splits nor slow scripts hold anything up.
  std::unique_ptr<Parcel> process(const std::shared_ptr<const Chunk>& chunk, size_t& next);

  // Scripts have used up its memory: make a new one.
  [[nodiscard]] bool is_spent() const { return sandbox_.is_spent(); }

 private:
  struct Route {
    const std::string* name;
    bool skips_tombstones;
    bool rejects_tombstones;
    bool deletes;
    Condition when;
    std::vector<SlotFiller> slots;
  };

  void process(const Message& message);
  void transform(size_t step);
  [[nodiscard]] size_t used_memory() const { return parcel_->bytes() + document_.memory(); }
  [[nodiscard]] bool is_split_too_large() const;
  void route(Record& record);
  // Returns whether the record is for this sink.
  RecordResult<bool> offer(Record& record, uint16_t sink);
  uint64_t key_hash(const Record& record);
  void reject(const Record& record, size_t station, RecordError error);

  // Stations are numbered: decoding, the steps, the sinks, and last the want of a sink.
  [[nodiscard]] static size_t step_station(size_t step) { return 1 + step; }
  [[nodiscard]] size_t sink_station(size_t sink) const { return 1 + steps_.size() + sink; }

  const Plan& plan_;
  Document document_;
  Sandbox sandbox_;
  std::vector<Step> steps_;
  std::vector<Route> routes_;

  Parcel* parcel_ = nullptr;
  // For the message at hand: the last step that split it, and how far used_memory() may grow.
  std::optional<size_t> splitting_step_;
  size_t room_ = 0;
  std::vector<Record> records_;
  std::vector<Record> next_records_;
  CellBuffer cells_;
};

}  // namespace penstock
