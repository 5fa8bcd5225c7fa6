#include "pipeline/processor.h"

namespace penstock {

Processor::Processor(const Plan& plan, config::Problems& problems)
    : plan_(plan), sandbox_(document_, plan.script_limits) {
  for (const StepPlan& step : plan.steps) steps_.emplace_back(step, sandbox_, problems);
  for (const auto& [settings, sink] : plan.sinks) {
    Route route{.name = &settings.key,
                .skips_tombstones = settings["tombstones"].is("skip"),
                .rejects_tombstones = settings["tombstones"].is("dead_letter"),
                .deletes = settings["tombstones"].is("delete"),
                .when = {settings, sandbox_, problems}};
    for (const Slot& slot : sink.slots)
      route.slots.emplace_back(slot, plan.formats, settings["params"], sandbox_, problems);
    routes_.push_back(std::move(route));
  }
}

std::unique_ptr<Parcel> Processor::process(const std::shared_ptr<const Chunk>& chunk,
                                           size_t& next) {
  constexpr size_t largest_parcel = MiB;
  constexpr size_t records_between_clock_reads = 32;
  const Deadline deadline = Clock::now() + std::chrono::milliseconds{20};
  const auto& messages = chunk->messages;

  auto parcel = std::make_unique<Parcel>();
  parcel->chunk = chunk;
  parcel->ends_with_pass.resize(sink_station(routes_.size()) + 1);
  parcel->items.reserve((messages.size() - next) * routes_.size());
  parcel_ = parcel.get();
  cells_.storage = &parcel->storage;
  while (next < messages.size() && parcel->bytes() < largest_parcel && !is_spent()) {
    const size_t rejections = parcel->rejections.size();
    process(messages[next++]);
    const bool may_be_late =
        next % records_between_clock_reads == 0 || parcel->rejections.size() > rejections;
    if (may_be_late && Clock::now() > deadline) break;
  }
  if (parcel->items.size() < parcel->items.capacity() / 2) parcel->items.shrink_to_fit();
  if (parcel->counts.read > 0 &&
      std::ranges::any_of(plan_.delivery.sinks, &SinkPolicy::has_checkpoints))
    parcel->landmark = Landmark::of(messages[next - 1]);
  parcel->end = next < messages.size() ? messages[next].offset : chunk->end;
  return parcel;
}

void Processor::process(const Message& message) {
  ++parcel_->counts.read;
  document_.clear();
  auto record = decode(message, plan_.formats, document_);
  if (!record) return reject({.message = &message}, 0, std::move(record.error()));
  parcel_->ends_with_pass[0] = 1;

  records_.assign(1, *record);
  const size_t items = parcel_->items.size();
  const size_t rejections = parcel_->rejections.size();
  room_ = used_memory() + plan_.script_limits.memory;
  splitting_step_.reset();
  for (size_t step = 0; step < steps_.size(); ++step) transform(step);
  cells_.message_value = message.value.value_or("");
  for (size_t part = 0; part < records_.size() && !is_split_too_large(); ++part)
    route(records_[part]);
  if (!is_split_too_large()) return;
  parcel_->items.resize(items);
  parcel_->rejections.resize(rejections);
  reject({.message = &message}, step_station(*splitting_step_), sandbox_.memory_error());
}

// Parts share their record's text until they are changed or written out, so a split can be cheap
// for its script and still come to gigabytes.
bool Processor::is_split_too_large() const { return splitting_step_ && used_memory() > room_; }

void Processor::transform(size_t step) {
  next_records_.clear();
  for (Record& record : records_) {
    if (is_split_too_large()) break;
    const size_t before = next_records_.size();
    auto applied = steps_[step].apply(record, next_records_);
    if (!applied) {
      reject(record, step_station(step), std::move(applied.error()));
    } else if (*applied) {
      parcel_->ends_with_pass[step_station(step)] = 1;
      if (next_records_.size() == before) ++parcel_->counts.dropped;
      if (next_records_.size() > before + 1) splitting_step_ = step;
    }
  }
  records_.swap(next_records_);
}

void Processor::route(Record& record) {
  bool is_skipped = false;
  bool is_routed = false;
  const auto sink_count = static_cast<uint16_t>(routes_.size());
  for (uint16_t sink = 0; sink < sink_count; ++sink) {
    if (record.is_tombstone() && routes_[sink].skips_tombstones) {
      is_skipped = true;
      continue;
    }
    auto offered = offer(record, sink);
    is_routed |= offered.value_or(true);
    if (!offered) {
      reject(record, sink_station(sink), std::move(offered.error()));
    } else if (*offered) {
      parcel_->ends_with_pass[sink_station(sink)] = 1;
    }
  }
  if (is_routed) {
    parcel_->ends_with_pass.back() = 1;
  } else if (is_skipped) {
    ++parcel_->counts.skipped_tombstones;
  } else if (plan_.dead_letters_unrouted) {
    reject(record, sink_station(routes_.size()),
           {"unrouted", R"(the record matches no sink's "when")"});
  } else {
    ++parcel_->counts.unrouted;
  }
}

RecordResult<bool> Processor::offer(Record& record, uint16_t sink) {
  const Route& route = routes_[sink];
  auto matches = route.when.holds(record);
  if (!matches || !*matches) return matches;
  if (record.is_tombstone() && route.rejects_tombstones) {
    return refuse("tombstone",
                  "the record has no value, and the sink says tombstones: dead_letter");
  }
  cells_.cells.clear();
  cells_.bytes = 0;
  for (const SlotFiller& slot : route.slots) {
    if (auto filled = slot.fill(record, route.deletes && record.is_tombstone(), cells_); !filled)
      return std::unexpected(std::move(filled.error()));
  }
  Arena& storage = parcel_->storage;
  parcel_->items.push_back(
      {.message = record.message,
       .part = storage.copy(record.part),
       .cells = storage.copy(std::span<const Cell>{cells_.cells}),
       .key_hash = plan_.delivery.sinks[sink].order == Order::key ? key_hash(record) : 0,
       .bytes = static_cast<uint32_t>(cells_.bytes),
       .sink = sink,
       .is_tombstone = record.is_tombstone()});
  return true;
}

uint64_t Processor::key_hash(const Record& record) {
  // Records without a key have no order among themselves.
  if (record.key == no_node) return static_cast<uint64_t>(record.message->offset);
  if (!document_.is_container(record.key))
    return std::hash<std::string_view>{}(document_.text(record.key));
  cells_.scratch.clear();
  return document_.write(record.key, cells_.scratch) ? std::hash<std::string_view>{}(cells_.scratch)
                                                     : 0;
}

void Processor::reject(const Record& record, size_t station, RecordError error) {
  DeadLetter letter{.message = record.message,
                    .part = std::string{record.part},
                    .error = cleaned(std::move(error))};
  if (station == 0) {
    letter.component = "source";
  } else if (station < sink_station(0)) {
    letter.stage = Stage::transform;
    letter.component = plan_.steps[station - step_station(0)].name;
  } else {
    const size_t sink = station - sink_station(0);
    letter.stage = Stage::sink;
    letter.component = sink < routes_.size() ? *routes_[sink].name : "unrouted";
  }
  parcel_->rejections.push_back(
      {std::move(letter), station, std::exchange(parcel_->ends_with_pass[station], 0) != 0});
}

}  // namespace penstock
