#include "repair/reload_check.h"

#include <algorithm>

#include "kafka/topic_reader.h"

namespace penstock {
namespace {

Result<> check_stored_offsets(const Plan& plan, const SinkPlan& sink) {
  const auto reader = kafka::TopicReader::open(plan.source);
  const auto partitions = reader ? (*reader)->partitions() : std::unexpected(reader.error());
  // Both may be advancing. The commits are read first, so that a sink never seems behind when it is
  // not.
  const auto commits =
      partitions ? (*reader)->commits(*partitions) : std::unexpected(partitions.error());
  if (!commits) return {};
  const auto stored = sink.sink->offset_store()->read_offsets(
      plan.sink_context(), partitions_of(*commits), Clock::now() + std::chrono::seconds{5});
  for (const auto& [partition, offset] : stored.value_or(Offsets{})) {
    if (offset >= commits->at(partition)) continue;
    return fail(R"(the new destination of sink "{}" has {} only up to offset {}, but the group )"
                "is at {}. To deliver the records between, stop all members and run penstock "
                "offsets reset; to go on without them, give the sink a new name",
                sink.name(), to_string(partition), offset, commits->at(partition));
  }
  return {};
}

}  // namespace

Result<> check_new_destinations(const Plan& running, const Plan& next) {
  for (size_t sink = 0; sink < next.sinks.size(); ++sink) {
    const SinkPolicy& policy = next.delivery.sinks[sink];
    const auto has_moved = [&](const SinkPolicy& before) {
      return before.name == policy.name && before.is_exactly_once &&
             before.routing.destination != policy.routing.destination;
    };
    if (!policy.is_exactly_once || std::ranges::none_of(running.delivery.sinks, has_moved))
      continue;
    if (auto checked = check_stored_offsets(next, next.sinks[sink]); !checked) return checked;
  }
  return {};
}

}  // namespace penstock
