#include "pipeline/router.h"

namespace penstock {

Router::Router(const Plan& plan, Sandbox& sandbox, config::Problems& problems, Tracer* tracer)
    : plan_(plan), sandbox_(sandbox), document_(sandbox.document()), tracer_(tracer) {
  for (const SinkPlan& sink : plan.sinks) {
    Route route{.name = &sink.name(),
                .tombstones = *sink.common.tombstones,
                .when = {sink.common.when, sink.common.params, sandbox, problems}};
    for (const StepPlan& step : sink.steps) route.steps.emplace_back(step, sandbox, problems);
    route.skips_tombstones = route.tombstones == Tombstones::skip &&
                             std::ranges::none_of(route.steps, &Step::includes_tombstones);
    for (const Slot& slot : sink.slots)
      route.slots.emplace_back(slot, plan.formats, sink.common.params, sandbox, problems);
    routes_.push_back(std::move(route));
  }
}

void Router::route(Record& record, ProcessedChunk& processed) {
  cells_.storage = &processed.storage;
  cells_.message_value = record.message->value.value_or("");
  Outcome outcome = Outcome::unmatched;
  const auto sink_count = static_cast<uint16_t>(routes_.size());
  for (uint16_t sink = 0; sink < sink_count; ++sink)
    outcome = std::max(outcome, offer(record, sink, processed));
  if (outcome >= Outcome::dropped) {
    processed.ends_with_pass.back() = 1;
    processed.counts.dropped += outcome == Outcome::dropped ? 1 : 0;
  } else if (outcome == Outcome::skipped) {
    ++processed.counts.skipped_tombstones;
  } else if (plan_.dead_letters_unrouted) {
    reject(record, routes_.size(), {"unrouted", R"(the record matches no sink's "when")"},
           processed);
  } else {
    ++processed.counts.unrouted;
  }
}

Router::Outcome Router::offer(Record& record, uint16_t sink, ProcessedChunk& processed) {
  const Route& route = routes_[sink];
  if (record.is_tombstone() && route.skips_tombstones) return Outcome::skipped;
  auto matches = route.when.holds(record);
  // A condition is seldom written for records that the sink would skip.
  if (!matches && record.is_tombstone() && route.tombstones == Tombstones::skip)
    return Outcome::skipped;
  if (!matches) {
    reject(record, sink, std::move(matches.error()), processed);
    return Outcome::routed;
  }
  if (tracer_ != nullptr)
    tracer_->on_step(&plan_.sinks[sink], nullptr, *matches, {&record, 1}, document_);
  if (!*matches) return Outcome::unmatched;
  return route.steps.empty() ? deliver(record, sink, processed)
                             : transform(record, sink, processed);
}

// The other sinks must not see what this one's steps change.
std::optional<Record> Router::copy_of(Record record, size_t limit) {
  for (NodeId* field : {&record.value, &record.key, &record.headers, &record.change}) {
    const auto copy = document_.clone(*field, limit);
    if (!copy) return std::nullopt;
    *field = *copy;
  }
  return record;
}

Router::Outcome Router::transform(const Record& record, uint16_t sink, ProcessedChunk& processed) {
  const size_t items = processed.items.size();
  const size_t rejections = processed.rejections.size();
  const size_t bytes = processed.bytes();
  const size_t room = sandbox_.document_limit();
  // Parts share their record's text until they are written out, so a cheap split can be huge.
  const auto fits = [&] { return document_.memory() + processed.bytes() <= room + bytes; };
  const auto too_large = [&] {
    processed.items.resize(items);
    processed.rejections.resize(rejections);
    reject(record, sink, sandbox_.memory_error(), processed);
    return Outcome::routed;
  };
  const auto copy = copy_of(record, room);
  if (!copy) return too_large();
  parts_.assign(1, *copy);
  const auto& steps = routes_[sink].steps;
  for (size_t step = 0; step < steps.size(); ++step) {
    next_parts_.clear();
    bool has_applied = false;
    for (Record& part : parts_) {
      auto applied = steps[step].apply(part, next_parts_);
      has_applied |= applied.value_or(true);
      if (!applied) {
        applied.error().message.insert(
            0, describe_component(Stage::transform, plan_.sinks[sink].steps[step].name) + ": ");
        reject(part, sink, std::move(applied.error()), processed);
      }
      if (parts_.size() > 1 && !fits()) return too_large();
    }
    if (const SinkPlan& own = plan_.sinks[sink]; tracer_ != nullptr && !parts_.empty())
      tracer_->on_step(&own, &own.steps[step], has_applied, next_parts_, document_);
    parts_.swap(next_parts_);
  }
  const bool has_failed = processed.rejections.size() > rejections;
  if (parts_.empty() && !has_failed) processed.ends_with_pass[component_index_of(sink)] = 1;
  Outcome outcome = has_failed       ? Outcome::routed
                    : parts_.empty() ? Outcome::dropped
                                     : Outcome::skipped;
  for (Record& part : parts_) {
    outcome = std::max(outcome, deliver(part, sink, processed));
    if (parts_.size() > 1 && !fits()) return too_large();
  }
  return outcome;
}

Router::Outcome Router::deliver(Record& record, uint16_t sink, ProcessedChunk& processed) {
  if (record.is_tombstone() && routes_[sink].tombstones == Tombstones::skip)
    return Outcome::skipped;
  if (auto added = add_item(record, sink, processed)) {
    processed.ends_with_pass[component_index_of(sink)] = 1;
  } else {
    reject(record, sink, std::move(added.error()), processed);
  }
  return Outcome::routed;
}

RecordResult<> Router::add_item(Record& record, uint16_t sink, ProcessedChunk& processed) {
  const Route& route = routes_[sink];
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
  return {};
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
