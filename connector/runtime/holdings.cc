#include "runtime/holdings.h"

namespace penstock {

void Holdings::open(const Assignment& assignment) {
  const Epoch epoch{++last_epoch_};
  held_[assignment.partition] = {.epoch = epoch,
                                 .position = assignment.start,
                                 .memory = std::make_shared<MemoryAccount>(memory_)};
  engine_->lanes().with_delivery([&](Delivery& delivery) { delivery.open(epoch, assignment); });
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
    if (found == held_.end() || found->second.is_draining) continue;
    if (chunk->start != found->second.position) rewind(chunk->partition, chunk->start);
    Held& held = held_.at(chunk->partition);
    held.position = chunk->end;
    chunk->charge = {held.memory, chunk->bytes()};
    engine_->workers().submit(held.epoch, std::move(chunk));
  }
  return !chunks.empty();
}

void Holdings::rewind(const Partition& partition, Offset start) {
  if (start > held_.at(partition).position) {
    log::error("a bug: records of {} before offset {} were read but not handed on",
               to_string(partition), start);
    std::abort();
  }
  log::warn("{} goes back from offset {} to {}, since its log was made anew or cut short",
            to_string(partition), held_.at(partition).position, start);
  source_.set_paused(partition, false);
  release({partition});
  open({partition, start});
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
    held.is_paused = pauses;
    paused_ = pauses ? paused_ + 1 : paused_ - 1;
    source_.set_paused(partition, pauses);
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
    if (owns(partition)) held_.at(partition).is_draining = true;
  }
  const auto epochs = epochs_of(partitions);
  engine_->lanes().with_delivery([&](Delivery& delivery) {
    for (const Epoch epoch : epochs) delivery.drain(epoch, why);
  });
  for (const Epoch epoch : epochs) engine_->workers().cancel(epoch);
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
    }
    delivery.release(epochs, Clock::now());
    return finished;
  });
}

void Holdings::change_engine(const std::function<Engine&()>& replace) {
  std::vector<Assignment> sequels;
  engine_->lanes().with_delivery([&](Delivery& delivery) {
    for (const auto& [partition, held] : held_) sequels.push_back(delivery.sequel(held.epoch));
  });
  for (const Assignment& sequel : sequels) {
    source_.set_paused(sequel.partition, false);
    if (sequel.start != held_.at(sequel.partition).position)
      source_.seek(sequel.partition, sequel.start);
  }
  release(partitions());
  engine_ = &replace();
  for (const Assignment& sequel : sequels) open(sequel);
}

}  // namespace penstock
