#pragma once

#include "repair/round_runner.h"

namespace penstock {

// Takes archived records through a plan. It is a `RoundRunner` whose rounds have one partition.
class RestoreTarget {
 public:
  RestoreTarget(const std::shared_ptr<const Plan>& plan, std::unique_ptr<DeadLetterWriter> letters,
                const std::atomic<bool>& stops);

  [[nodiscard]] Offset deliver(std::span<const std::shared_ptr<Chunk>> chunks);
  [[nodiscard]] Result<> status() const { return runner_.status(); }
  [[nodiscard]] Totals totals() const { return reporter_.totals(); }

 private:
  Reporter reporter_;
  RoundRunner runner_;
};

}  // namespace penstock
