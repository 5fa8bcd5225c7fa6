#include "pipeline/router.h"

namespace penstock {

Router::Router(const Plan& plan, Sandbox& sandbox, config::Problems& problems)
    : plan_(plan), document_(sandbox.document()) {
  for (const SinkPlan& sink : plan.sinks) {
    Route route{.name = &sink.name(),
                .tombstones = *sink.common.tombstones,
                .when = {sink.common.when, sink.common.params, sandbox, problems}};
    for (const Slot& slot : sink.slots)
      route.slots.emplace_back(slot, plan.formats, sink.common.params, sandbox, problems);
    routes_.push_back(std::move(route));
  }
}

void Router::route(Record& record, ProcessedChunk& processed) {
  cells_.storage = &processed.storage;
  cells_.message_value = record.message->value.value_or("");
  bool is_skipped = false;
  bool is_routed = false;
  const auto sink_count = static_cast<uint16_t>(routes_.size());
  for (uint16_t sink = 0; sink < sink_count; ++sink) {
    if (record.is_tombstone() && routes_[sink].tombstones == Tombstones::skip) {
      is_skipped = true;
      continue;
    }
    auto offered = offer(record, sink, processed);
    is_routed |= offered.value_or(true);
    if (!offered) {
      reject(record, sink, std::move(offered.error()), processed);
    } else if (*offered) {
      processed.ends_with_pass[component_index_of(sink)] = 1;
    }
  }
  if (is_routed) {
    processed.ends_with_pass.back() = 1;
  } else if (is_skipped) {
    ++processed.counts.skipped_tombstones;
  } else if (plan_.dead_letters_unrouted) {
    reject(record, routes_.size(), {"unrouted", R"(the record matches no sink's "when")"},
           processed);
  } else {
    ++processed.counts.unrouted;
  }
}

RecordResult<bool> Router::offer(Record& record, uint16_t sink, ProcessedChunk& processed) {
  const Route& route = routes_[sink];
  auto matches = route.when.holds(record);
  if (!matches || !*matches) return matches;
  if (record.is_tombstone() && route.tombstones == Tombstones::dead_letter) {
    return refuse("tombstone",
                  "the record has no value, and the sink says tombstones: dead_letter");
  }
  cells_.cells.clear();
  cells_.bytes = 0;
  const bool deletes = record.is_tombstone() && route.tombstones == Tombstones::delete_row;
  for (const SlotFiller& slot : route.slots) {
    if (auto filled = slot.fill(record, deletes, cells_); !filled)
      return std::unexpected(std::move(filled.error()));
  }
  Arena& storage = processed.storage;
  processed.items.push_back(
      {.message = record.message,
       .part = storage.copy(record.part),
       .cells = storage.copy(std::span<const Cell>{cells_.cells}),
       .key_hash = plan_.delivery.sinks[sink].order == Order::key ? key_hash(record) : 0,
       .bytes = static_cast<uint32_t>(cells_.bytes),
       .sink = sink,
       .is_tombstone = record.is_tombstone()});
  return true;
}

uint64_t Router::key_hash(const Record& record) {
  // Records without a key have no order among themselves.
  if (record.key == no_node) return static_cast<uint64_t>(record.message->offset);
  if (!document_.is_container(record.key))
    return std::hash<std::string_view>{}(document_.text(record.key));
  cells_.scratch.clear();
  return document_.write(record.key, cells_.scratch) ? std::hash<std::string_view>{}(cells_.scratch)
                                                     : 0;
}

void Router::reject(const Record& record, size_t sink, RecordError error,
                    ProcessedChunk& processed) {
  processed.reject(component_index_of(sink),
                   {.message = record.message,
                    .part = std::string{record.part},
                    .stage = Stage::sink,
                    .component = sink < routes_.size() ? *routes_[sink].name : "unrouted",
                    .error = cleaned(std::move(error), plan_.log.secrets())});
}

}  // namespace penstock
