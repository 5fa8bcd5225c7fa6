#include "runtime/assigned_partitions.h"

namespace penstock {

void AssignedPartitions::open(Assignment assignment) {
  for (const auto& [sink, added] : added_sinks_) {
    if (Clock::now() < added.may_skip_until && !added.moved_on.contains(assignment.partition))
      assignment.added_sinks.insert(sink);
  }
  const Epoch epoch{++last_epoch_};
  owned_[assignment.partition] = {.epoch = epoch,
                                  .start = assignment.start,
                                  .position = assignment.start,
                                  .memory = std::make_shared<MemoryAccount>(memory_)};
  engine_->open(epoch, std::move(assignment));
}

std::vector<Partition> AssignedPartitions::partitions() const {
  std::vector<Partition> partitions;
  partitions.reserve(owned_.size());
  for (const auto& [partition, owned] : owned_) partitions.push_back(partition);
  return partitions;
}

std::vector<Status::PartitionStatus> AssignedPartitions::status() const {
  std::vector<Status::PartitionStatus> all;
  all.reserve(owned_.size());
  for (const auto& [partition, owned] : owned_) all.push_back({partition, owned.is_paused});
  return all;
}

bool AssignedPartitions::read() {
  // Enough to be worth a hand-over, and little enough to get back to the group soon.
  constexpr size_t largest_read = 256 * KiB;
  size_t paused_bytes = 0;
  for (auto at = owned_.begin(); paused_ > 0 && at != owned_.end(); ++at) {
    if (at->second.is_paused) paused_bytes += at->second.memory->bytes();
  }
  const size_t room = back_pressure_.room(memory_->bytes(), paused_bytes);
  auto chunks = source_.read(std::min(room, largest_read));
  for (auto& chunk : chunks) {
    const auto found = owned_.find(chunk->partition);
    if (found == owned_.end()) continue;
    const bool follows = chunk->start == found->second.position;
    if (found->second.is_draining && (!follows || chunk->start >= found->second.read_until))
      continue;
    if (!follows) rewind(chunk->partition, chunk->start);
    OwnedPartition& owned = owned_.at(chunk->partition);
    chunk->charge = {owned.memory, chunk->bytes()};
    submit(owned, std::move(chunk));
  }
  return !chunks.empty();
}

bool AssignedPartitions::awaits_records() const {
  return std::ranges::any_of(
      owned_, [](const auto& each) { return each.second.position < each.second.read_until; });
}

void AssignedPartitions::submit(OwnedPartition& owned, std::shared_ptr<const Chunk> chunk) {
  owned.position = chunk->end;
  owned.chunks.add(chunk);
  engine_->submit(owned.epoch, std::move(chunk));
}

void AssignedPartitions::set_paused(const Partition& partition, bool paused) {
  if (std::exchange(owned_.at(partition).is_paused, paused) == paused) return;
  paused_ = paused ? paused_ + 1 : paused_ - 1;
  source_.set_paused(partition, paused);
}

void AssignedPartitions::rewind(const Partition& partition, Offset start) {
  if (start > owned_.at(partition).position) {
    throw std::logic_error{
        fmt::format("a bug: records of {} before offset {} were read but not handed on",
                    to_string(partition), start)};
  }
  engine_->plan()->log.warn(
      "{} goes back from offset {} to {}, since its log was made anew or cut short",
      to_string(partition), owned_.at(partition).position, start);
  set_paused(partition, false);
  release({partition});
  open({partition, start});
  rewound_[partition] = start;
}

std::vector<Epoch> AssignedPartitions::epochs() const {
  std::vector<Epoch> all;
  all.reserve(owned_.size());
  for (const auto& [partition, owned] : owned_) all.push_back(owned.epoch);
  return all;
}

Offsets AssignedPartitions::by_partition(std::span<const Offset> values) const {
  Offsets offsets;
  for (const auto& [partition, owned] : owned_)
    offsets.emplace_hint(offsets.end(), partition, values[offsets.size()]);
  return offsets;
}

Offsets AssignedPartitions::finished() { return by_partition(engine_->committable(epochs())); }

Offsets AssignedPartitions::processed() { return by_partition(engine_->processed(epochs())); }

void AssignedPartitions::flush_at(const Offsets& offsets) {
  for (const auto& [partition, offset] : offsets) {
    if (owns(partition)) engine_->flush_at(owned_.at(partition).epoch, offset);
  }
}

Offsets AssignedPartitions::take_fenced() {
  const std::vector<bool> is_fenced = engine_->is_fenced(epochs());
  // A claim drops the shared files that have records of its partition, which fences the others in
  // them. With two such sinks, partitions that are claimed one by one could do that to each other
  // for ever.
  const bool takes_all =
      engine_->plan()->delivery.sinks_sharing_files > 1 && std::ranges::count(is_fenced, true) > 0;
  Offsets fenced;
  for (size_t i = 0; auto& [partition, owned] : owned_) {
    if ((is_fenced[i++] || takes_all) && !owned.is_draining &&
        !std::exchange(owned.is_fenced, true))
      fenced[partition] = engine_->committable({&owned.epoch, 1}).front();
  }
  return fenced;
}

void AssignedPartitions::reclaim(const Offsets& committed) {
  for (const auto& [partition, offset] : committed) {
    const auto found = owned_.find(partition);
    if (found == owned_.end() || !found->second.is_fenced || found->second.is_draining) continue;
    engine_->plan()->log.info("{} is still this member's; claiming it again", to_string(partition));
    const Offset start = release({partition}).at(partition);
    source_.seek(partition, start);
    open({partition, start});
  }
}

void AssignedPartitions::balance(const Offsets& processed, TimePoint now) {
  for (auto& [partition, owned] : owned_) {
    const bool is_stalled = owned.stall.is_stalled(processed.at(partition), owned.position, now);
    const size_t bytes = owned.memory->bytes();
    const bool pauses = owned.is_paused
                            ? !back_pressure_.should_resume(bytes, owned_.size())
                            : back_pressure_.should_pause(bytes, is_stalled, owned_.size());
    if (owned.is_draining || pauses == owned.is_paused) continue;
    set_paused(partition, pauses);
    engine_->plan()->log.write(LogLevel::debug,
                               fmt::format("{} is {}, holding {}", to_string(partition),
                                           pauses ? "paused" : "resumed", count_of(bytes, "byte")));
  }
}

std::vector<Epoch> AssignedPartitions::epochs_of(const std::vector<Partition>& partitions) const {
  std::vector<Epoch> found;
  for (const Partition& partition : partitions) {
    if (owns(partition)) found.push_back(owned_.at(partition).epoch);
  }
  return found;
}

void AssignedPartitions::drain(const std::vector<Partition>& partitions, Delivery::Leaving why) {
  for (const Partition& partition : partitions) {
    if (!owns(partition)) continue;
    OwnedPartition& owned = owned_.at(partition);
    owned.is_draining = true;
    // Kafka's client fetches nothing while it waits for the answer to a revoke.
    const auto submitted_end =
        why == Delivery::Leaving::revoke ? std::optional{owned.position} : std::nullopt;
    owned.read_until = engine_->drain(owned.epoch, why, submitted_end).value_or(0);
    if (owned.position < owned.read_until) set_paused(partition, false);
  }
}

bool AssignedPartitions::drained(const std::vector<Partition>& partitions) {
  return engine_->all_drained(epochs_of(partitions));
}

bool AssignedPartitions::will_repeat(const std::vector<Partition>& partitions) {
  return engine_->any_will_repeat(epochs_of(partitions));
}

Offsets AssignedPartitions::release(const std::vector<Partition>& partitions) {
  const std::vector<Offset> offsets = engine_->release(epochs_of(partitions));
  Offsets finished;
  for (size_t i = 0; const Partition& partition : partitions) {
    const auto owned = owned_.extract(partition);
    if (!owned) continue;
    finished[partition] = offsets[i++];
    if (owned.mapped().is_paused) --paused_;
    for (auto& [sink, added] : added_sinks_) {
      if (finished[partition] > owned.mapped().start) added.moved_on.insert(partition);
    }
  }
  return finished;
}

Result<std::vector<Assignment>> AssignedPartitions::carry_over(const DeliveryPolicy& next) {
  return engine_->carry_over(epochs(), next);
}

void AssignedPartitions::change_engine(Engine& next, std::vector<Assignment> assignments) {
  std::map<Partition, ChunkLog::Chunks> unfinished;
  for (const Assignment& each : assignments) {
    const OwnedPartition& owned = owned_.at(each.partition);
    set_paused(each.partition, false);
    auto chunks = owned.chunks.between(each.start, owned.position);
    if (!chunks) source_.seek(each.partition, each.start);
    unfinished[each.partition] = std::move(chunks).value_or(ChunkLog::Chunks{});
  }
  // The chunks are charged to these accounts.
  const auto before = owned_;
  release(partitions());
  note_added_sinks(engine_->plan()->delivery, next.plan()->delivery);
  engine_ = &next;
  for (Assignment& each : assignments) open(std::move(each));
  for (auto& [partition, chunks] : unfinished) {
    OwnedPartition& owned = owned_.at(partition);
    owned.memory = before.at(partition).memory;
    for (auto& chunk : chunks) submit(owned, std::move(chunk));
  }
}

void AssignedPartitions::note_added_sinks(const DeliveryPolicy& before, const DeliveryPolicy& now) {
  for (const SinkPolicy& sink : now.sinks) {
    const auto earlier = std::ranges::find(before.sinks, sink.name, &SinkPolicy::name);
    if (sink.is_exactly_once && (earlier == before.sinks.end() || !earlier->is_exactly_once))
      added_sinks_[sink.name] = {.may_skip_until = Clock::now() + std::chrono::minutes{5}};
  }
}

}  // namespace penstock
