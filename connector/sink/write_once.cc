#include "sink/write_once.h"

#include <algorithm>

#include "sink/foreign_checkpoints.h"
#include "sink/selection.h"

namespace penstock {
namespace {

std::unexpected<Failure> mismatch(std::string message) {
  return std::unexpected(Failure{Verdict::fatal, "stored_offset", std::move(message)});
}

std::unexpected<Failure> lies_behind(const CheckpointWriter& writer, const Partition& partition,
                                     Offset stored, Offset commit) {
  return mismatch(fmt::format(
      "it has {} up to offset {}, but the group is at {}, as after a restored backup, a reset by "
      "another tool, or a time without this sink. To deliver the records between, stop all members "
      "and run penstock offsets reset with --topic {} --partition {} --to {}; to go on without "
      "them, {}",
      to_string(partition), stored, commit, partition.topic, partition.number, stored,
      writer.how_to_forget(partition)));
}

SinkResult<> claim(CheckpointWriter& writer, std::span<CheckpointUpdate> fresh,
                   const LogCheck& check_logs, Deadline deadline) {
  const auto claimed = writer.claim(fresh, deadline);
  if (!claimed) return std::unexpected(claimed.error());
  Checkpoints ahead;
  for (const CheckpointUpdate& update : fresh) {
    const Checkpoint& stored = claimed->at(update.partition);
    if (stored.next < update.stored.next)
      return lies_behind(writer, update.partition, stored.next, update.stored.next);
    if (stored.next > update.stored.next) ahead[update.partition] = stored;
  }
  const auto foreign = ahead.empty() ? std::vector<Partition>{} : check_logs(ahead, deadline);
  if (!foreign) return std::unexpected(cannot_compare_logs(foreign.error()));
  if (!foreign->empty()) {
    const Partition& partition = foreign->front();
    return std::unexpected(
        foreign_checkpoint(partition, ahead.at(partition).next, writer.how_to_forget(partition)));
  }
  for (CheckpointUpdate& update : fresh) update.stored = claimed->at(update.partition);
  return {};
}

SinkResult<> claim_new(CheckpointWriter& writer, std::span<CheckpointUpdate> updates,
                       const LogCheck& check_logs, Deadline deadline) {
  for (auto next = updates.begin(); next != updates.end();) {
    std::vector<CheckpointUpdate*> places;
    std::vector<CheckpointUpdate> fresh;
    for (; next != updates.end() && fresh.size() < writer.most_claims(); ++next) {
      if (next->stored.fence != 0) continue;
      places.push_back(&*next);
      fresh.push_back(*next);
    }
    if (fresh.empty()) break;
    if (auto claimed = claim(writer, fresh, check_logs, deadline); !claimed) return claimed;
    for (size_t i = 0; i < fresh.size(); ++i) places[i]->stored = fresh[i].stored;
  }
  return {};
}

SinkResult<> catch_up(CheckpointWriter& writer, std::span<CheckpointUpdate> updates,
                      Deadline deadline) {
  const auto found = writer.read(updates, deadline);
  if (!found) return std::unexpected(found.error());
  for (CheckpointUpdate& update : updates) {
    const auto stored = found->find(update.partition);
    update.is_fenced = stored != found->end() && stored->second.fence > update.stored.fence;
    if (update.is_fenced) continue;
    if (stored == found->end() || stored->second.fence < update.stored.fence ||
        stored->second.next < update.stored.next) {
      return mismatch(fmt::format(
          "its stored offset for {} has gone back or vanished, as after a failover that lost "
          "commits or a restored backup. Start again to learn what is missing",
          to_string(update.partition)));
    }
    update.stored = stored->second;
  }
  if (std::ranges::any_of(updates, &CheckpointUpdate::is_fenced))
    return std::unexpected(Failure::stale());
  return {};
}

WriteResult write_what_is_lacking(CheckpointWriter& writer, const CheckpointWrite& write,
                                  Deadline deadline) {
  std::map<Partition, CheckpointUpdate*> updates;
  for (CheckpointUpdate& update : write.updates) {
    updates[update.partition] = &update;
    update.to = std::max(update.to, update.stored.next);
    std::erase_if(update.gaps, [&](const Gap& gap) { return gap.first < update.stored.next; });
    if (update.log_fingerprint.offset < update.stored.log_fingerprint.offset)
      update.log_fingerprint = update.stored.log_fingerprint;
  }
  Selection lacking;
  const Partition* partition = nullptr;
  Offset next = 0;
  for (size_t i = 0; i < write.batch.size(); ++i) {
    const Message& message = *write.batch[i]->message;
    // Items come in long runs from one chunk.
    if (std::exchange(partition, message.partition) != message.partition)
      next = updates.at(*partition)->stored.next;
    if (message.offset >= next) lacking.add(write.batch, i);
  }
  std::vector<const DeadLetter*> letters;
  std::ranges::copy_if(write.letters, std::back_inserter(letters), [&](const DeadLetter* each) {
    return each->message->offset >= updates.at(*each->message->partition)->stored.next;
  });
  const auto moves = [](const CheckpointUpdate& each) { return each.to > each.stored.next; };
  if (std::ranges::none_of(write.updates, moves)) return Written{};
  auto progress = writer.write({lacking.batch(), write.updates, letters}, deadline);
  if (!progress) {
    lacking.renumber(progress.error());
    return std::unexpected(std::move(progress.error()));
  }
  for (size_t i = 0; i < write.updates.size(); ++i) {
    write.updates[i].stored = progress->partitions.at(i).stored;
    write.updates[i].is_behind = progress->partitions.at(i).is_behind;
    write.updates[i].has_moved_others = progress->has_moved_others;
  }
  for (Failure& failure : progress->written.failed) lacking.renumber(failure);
  return std::move(progress->written);
}

}  // namespace

WriteResult write_once(CheckpointWriter& writer, const CheckpointWrite& write,
                       const LogCheck& check_logs, Deadline deadline) {
  constexpr int most_tries = 3;
  if (auto claimed = claim_new(writer, write.updates, check_logs, deadline); !claimed)
    return std::unexpected(std::move(claimed.error()));
  for (int tries = 0; tries < most_tries; ++tries) {
    auto written = write_what_is_lacking(writer, write, deadline);
    if (written || written.error().verdict != Verdict::stale) return written;
    if (auto current = catch_up(writer, write.updates, deadline); !current)
      return std::unexpected(std::move(current.error()));
  }
  return std::unexpected(
      Failure::down("stored_offset", "something else keeps changing its stored offsets"));
}

}  // namespace penstock
