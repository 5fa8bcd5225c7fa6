#pragma once

#include "pipeline/tracer.h"

namespace penstock {

// What one message's records were like after each step. It keeps the first parts of a split, and
// ends early if it grows very large. It points into the plan.
class Trace final : public Tracer {
 public:
  struct Snapshot {
    std::string part;
    // A JSON object with the `key`, `value` and `headers` that the record has.
    std::string json;
  };
  // One call of `Tracer::on_step`.
  struct Entry {
    // The snapshot of `part`, or of the record that it was split from. Null if none was kept.
    [[nodiscard]] const Snapshot* origin_of(std::string_view part) const;

    const SinkPlan* sink = nullptr;
    const StepPlan* step = nullptr;
    bool has_applied = false;
    // Also those that have no snapshot.
    size_t record_count = 0;
    std::vector<Snapshot> snapshots;
  };

  void on_step(const SinkPlan* sink, const StepPlan* step, bool has_applied,
               std::span<const Record> records, Document& document) override;

  // The entry before a step's is what the step was given.
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  [[nodiscard]] bool is_cut_short() const { return is_cut_short_; }

 private:
  std::vector<Entry> entries_;
  size_t bytes_ = 0;
  bool is_cut_short_ = false;
};

// A snapshot as a node of `document`, or `no_node` if it is too large. The snapshot must outlive
// it.
[[nodiscard]] NodeId parse_snapshot(const Trace::Snapshot& snapshot, Document& document);

}  // namespace penstock
