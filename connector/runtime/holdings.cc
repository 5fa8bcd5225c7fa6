#include "runtime/holdings.h"

namespace penstock {

void Holdings::open(Assignment assignment) {
  for (const auto& [sink, added] : added_sinks_) {
    if (Clock::now() < added.may_skip_until && !added.moved_on.contains(assignment.partition))
      assignment.added_sinks.insert(sink);
  }
  const Epoch epoch{++last_epoch_};
  held_[assignment.partition] = {.epoch = epoch,
                                 .start = assignment.start,
                                 .position = assignment.start,
                                 .memory = std::make_shared<MemoryAccount>(memory_)};
  engine_->lanes().with_delivery(
      [&](Delivery& delivery) { delivery.open(epoch, std::move(assignment)); });
}

std::vector<Partition> Holdings::partitions() const {
  std::vector<Partition> partitions;
  partitions.reserve(held_.size());
  for (const auto& [partition, held] : held_) partitions.push_back(partition);
  return partitions;
}

std::vector<Status::Held> Holdings::status() const {
  std::vector<Status::Held> all;
  all.reserve(held_.size());
  for (const auto& [partition, held] : held_) all.push_back({partition, held.is_paused});
  return all;
}

bool Holdings::read() {
  // Enough to be worth a hand-over, and little enough to get back to the group soon.
  constexpr size_t largest_read = 256 * KiB;
  size_t paused_bytes = 0;
  for (auto at = held_.begin(); paused_ > 0 && at != held_.end(); ++at) {
    if (at->second.is_paused) paused_bytes += at->second.memory->bytes();
  }
  const size_t room = back_pressure_.room(memory_->bytes(), paused_bytes);
  auto chunks = source_.read(std::min(room, largest_read));
  for (auto& chunk : chunks) {
    const auto found = held_.find(chunk->partition);
    if (found == held_.end()) continue;
    const bool follows = chunk->start == found->second.position;
    if (found->second.is_draining && (!follows || chunk->start >= found->second.read_until))
      continue;
    if (!follows) rewind(chunk->partition, chunk->start);
    Held& held = held_.at(chunk->partition);
    chunk->charge = {held.memory, chunk->bytes()};
    submit(held, std::move(chunk));
  }
  return !chunks.empty();
}

bool Holdings::awaits_records() const {
  return std::ranges::any_of(
      held_, [](const auto& each) { return each.second.position < each.second.read_until; });
}

void Holdings::submit(Held& held, std::shared_ptr<const Chunk> chunk) {
  held.position = chunk->end;
  held.chunks.add(chunk);
  engine_->workers().submit(held.epoch, std::move(chunk));
}

void Holdings::set_paused(const Partition& partition, bool paused) {
  if (std::exchange(held_.at(partition).is_paused, paused) == paused) return;
  paused_ = paused ? paused_ + 1 : paused_ - 1;
  source_.set_paused(partition, paused);
}

void Holdings::rewind(const Partition& partition, Offset start) {
  if (start > held_.at(partition).position) {
    log::error("a bug: records of {} before offset {} were read but not handed on",
               to_string(partition), start);
    std::abort();
  }
  log::warn("{} goes back from offset {} to {}, since its log was made anew or cut short",
            to_string(partition), held_.at(partition).position, start);
  set_paused(partition, false);
  release({partition});
  open({partition, start});
  rewound_[partition] = start;
}

Offsets Holdings::ask(Offset (Delivery::*question)(Epoch) const) {
  return engine_->lanes().with_delivery([&](const Delivery& delivery) {
    Offsets offsets;
    for (const auto& [partition, held] : held_)
      offsets.emplace_hint(offsets.end(), partition, (delivery.*question)(held.epoch));
    return offsets;
  });
}

Offsets Holdings::finished() { return ask(&Delivery::committable); }

Offsets Holdings::processed() { return ask(&Delivery::processed); }

void Holdings::flush_at(const Offsets& offsets) {
  engine_->lanes().with_delivery([&](Delivery& delivery) {
    for (const auto& [partition, offset] : offsets) {
      if (owns(partition)) delivery.flush_at(held_.at(partition).epoch, offset);
    }
  });
}

Offsets Holdings::take_fenced() {
  return engine_->lanes().with_delivery([this](const Delivery& delivery) {
    Offsets fenced;
    for (auto& [partition, held] : held_) {
      if (!held.is_draining && delivery.is_fenced(held.epoch) &&
          !std::exchange(held.is_fenced, true))
        fenced[partition] = delivery.committable(held.epoch);
    }
    return fenced;
  });
}

void Holdings::reclaim(const Offsets& committed) {
  for (const auto& [partition, offset] : committed) {
    const auto found = held_.find(partition);
    if (found == held_.end() || !found->second.is_fenced || found->second.is_draining) continue;
    log::info("{} is still this member's; claiming it again", to_string(partition));
    const Offset start = release({partition}).at(partition);
    source_.seek(partition, start);
    open({partition, start});
  }
}

void Holdings::balance(const Offsets& processed, TimePoint now) {
  for (auto& [partition, held] : held_) {
    const bool is_stalled = held.stall.is_stalled(processed.at(partition), held.position, now);
    const size_t bytes = held.memory->bytes();
    const bool pauses = held.is_paused
                            ? !back_pressure_.should_resume(bytes, held_.size())
                            : back_pressure_.should_pause(bytes, is_stalled, held_.size());
    if (held.is_draining || pauses == held.is_paused) continue;
    set_paused(partition, pauses);
    log::write(log::Level::debug,
               fmt::format("{} is {}, holding {}", to_string(partition),
                           pauses ? "paused" : "resumed", count_of(bytes, "byte")));
  }
}

std::vector<Epoch> Holdings::epochs_of(const std::vector<Partition>& partitions) const {
  std::vector<Epoch> epochs;
  for (const Partition& partition : partitions) {
    if (owns(partition)) epochs.push_back(held_.at(partition).epoch);
  }
  return epochs;
}

void Holdings::drain(const std::vector<Partition>& partitions, Delivery::Leaving why) {
  for (const Partition& partition : partitions) {
    if (!owns(partition)) continue;
    Held& held = held_.at(partition);
    held.is_draining = true;
    const auto awaited_end = engine_->lanes().with_delivery([&](Delivery& delivery) {
      delivery.drain(held.epoch, why);
      // Kafka's client fetches nothing while it waits for the answer to a revoke.
      if (why == Delivery::Leaving::revoke && delivery.awaited_end(held.epoch) > held.position)
        delivery.cut_short(held.epoch, held.position);
      return delivery.awaited_end(held.epoch);
    });
    held.read_until = awaited_end.value_or(0);
    if (!awaited_end) engine_->workers().cancel(held.epoch);
    if (held.position < held.read_until) set_paused(partition, false);
  }
}

bool Holdings::drained(const std::vector<Partition>& partitions) {
  const auto epochs = epochs_of(partitions);
  return engine_->lanes().with_delivery([&](Delivery& delivery) {
    return std::ranges::all_of(epochs, [&](Epoch epoch) { return delivery.drained(epoch); });
  });
}

bool Holdings::will_repeat(const std::vector<Partition>& partitions) {
  const auto epochs = epochs_of(partitions);
  return engine_->lanes().with_delivery([&](const Delivery& delivery) {
    return std::ranges::any_of(epochs, [&](Epoch epoch) { return delivery.will_repeat(epoch); });
  });
}

Offsets Holdings::release(const std::vector<Partition>& partitions) {
  const auto epochs = epochs_of(partitions);
  for (const Epoch epoch : epochs) engine_->workers().cancel(epoch);
  return engine_->lanes().with_delivery([&](Delivery& delivery) {
    Offsets finished;
    for (const Partition& partition : partitions) {
      const auto held = held_.extract(partition);
      if (!held) continue;
      finished[partition] = delivery.committable(held.mapped().epoch);
      if (held.mapped().is_paused) --paused_;
      for (auto& [sink, added] : added_sinks_) {
        if (finished[partition] > held.mapped().start) added.moved_on.insert(partition);
      }
    }
    delivery.release(epochs, Clock::now());
    return finished;
  });
}

Result<std::vector<Assignment>> Holdings::carry_over(const DeliveryPolicy& next) {
  return engine_->lanes().with_delivery(
      [&](const Delivery& delivery) -> Result<std::vector<Assignment>> {
        std::vector<Assignment> assignments;
        for (const auto& [partition, held] : held_) {
          auto assignment = delivery.carry_over(held.epoch, next);
          if (!assignment) return std::unexpected(std::move(assignment.error()));
          assignments.push_back(std::move(*assignment));
        }
        return assignments;
      });
}

void Holdings::change_engine(Engine& next, std::vector<Assignment> assignments) {
  std::map<Partition, ChunkLog::Chunks> unfinished;
  for (const Assignment& each : assignments) {
    const Held& held = held_.at(each.partition);
    set_paused(each.partition, false);
    auto chunks = held.chunks.between(each.start, held.position);
    if (!chunks) source_.seek(each.partition, each.start);
    unfinished[each.partition] = std::move(chunks).value_or(ChunkLog::Chunks{});
  }
  // The chunks are charged to these accounts.
  const auto before = held_;
  release(partitions());
  note_added_sinks(engine_->plan()->delivery, next.plan()->delivery);
  engine_ = &next;
  for (Assignment& each : assignments) open(std::move(each));
  for (auto& [partition, chunks] : unfinished) {
    Held& held = held_.at(partition);
    held.memory = before.at(partition).memory;
    for (auto& chunk : chunks) submit(held, std::move(chunk));
  }
}

void Holdings::note_added_sinks(const DeliveryPolicy& before, const DeliveryPolicy& now) {
  for (const SinkPolicy& sink : now.sinks) {
    const auto earlier = std::ranges::find(before.sinks, sink.name, &SinkPolicy::name);
    if (sink.is_exactly_once && (earlier == before.sinks.end() || !earlier->is_exactly_once))
      added_sinks_[sink.name] = {.may_skip_until = Clock::now() + std::chrono::minutes{5}};
  }
}

}  // namespace penstock
