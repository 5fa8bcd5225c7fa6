#include "sink/shipping.h"

#include <algorithm>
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

SinkResult<> claim_new(CheckpointWriter& writer, std::span<Advance> advances,
                       const LogCheck& check_logs, Deadline deadline) {
  std::vector<Advance> fresh;
  std::ranges::copy_if(advances, std::back_inserter(fresh),
                       [](const Advance& each) { return each.stored.fence == 0; });
  if (fresh.empty()) return {};
  const auto claimed = writer.claim(fresh, deadline);
  if (!claimed) return std::unexpected(claimed.error());
  Checkpoints ahead;
  for (const Advance& advance : fresh) {
    const Checkpoint& stored = claimed->at(advance.partition);
    if (stored.next < advance.stored.next)
      return lies_behind(writer, advance.partition, stored.next, advance.stored.next);
    if (stored.next > advance.stored.next) ahead[advance.partition] = stored;
  }
  const auto foreign = ahead.empty() ? std::vector<Partition>{} : check_logs(ahead, deadline);
  if (!foreign) {
    return std::unexpected(Failure::down(
        "stored_offset", "cannot compare its stored offsets with Kafka's log: " + foreign.error()));
  }
  if (!foreign->empty()) {
    const Partition& partition = foreign->front();
    return mismatch(fmt::format(
        "its stored offset {} for {} comes from an earlier topic of that name, or from a log that "
        "was cut short since. To deliver this topic's records, {}",
        ahead.at(partition).next, to_string(partition), writer.how_to_forget(partition)));
  }
  for (Advance& advance : advances) {
    if (advance.stored.fence == 0) advance.stored = claimed->at(advance.partition);
  }
  return {};
}

SinkResult<> catch_up(CheckpointWriter& writer, std::span<Advance> advances, Deadline deadline) {
  const auto found = writer.read(advances, deadline);
  if (!found) return std::unexpected(found.error());
  for (Advance& advance : advances) {
    const auto stored = found->find(advance.partition);
    advance.is_fenced = stored != found->end() && stored->second.fence > advance.stored.fence;
    if (advance.is_fenced) continue;
    if (stored == found->end() || stored->second.fence < advance.stored.fence ||
        stored->second.next < advance.stored.next) {
      return mismatch(fmt::format(
          "its stored offset for {} has gone back or vanished, as after a failover that lost "
          "commits or a restored backup. Start again to learn what is missing",
          to_string(advance.partition)));
    }
    advance.stored = stored->second;
  }
  if (std::ranges::any_of(advances, &Advance::is_fenced)) return std::unexpected(Failure::stale());
  return {};
}

WriteResult write_what_is_lacking(CheckpointWriter& writer, const Shipment& shipment,
                                  Deadline deadline) {
  std::map<Partition, Advance*> advances;
  for (Advance& advance : shipment.advances) {
    advances[advance.partition] = &advance;
    advance.to = std::max(advance.to, advance.stored.next);
    std::erase_if(advance.gaps, [&](const Gap& gap) { return gap.first < advance.stored.next; });
    if (advance.landmark.offset < advance.stored.landmark.offset)
      advance.landmark = advance.stored.landmark;
  }
  Selection lacking;
  const Partition* partition = nullptr;
  Offset next = 0;
  for (size_t i = 0; i < shipment.batch.size(); ++i) {
    const Message& message = *shipment.batch[i]->message;
    // Items come in long runs from one chunk.
    if (std::exchange(partition, message.partition) != message.partition)
      next = advances.at(*partition)->stored.next;
    if (message.offset >= next) lacking.add(shipment.batch, i);
  }
  std::vector<const DeadLetter*> letters;
  std::ranges::copy_if(shipment.letters, std::back_inserter(letters), [&](const DeadLetter* each) {
    return each->message->offset >= advances.at(*each->message->partition)->stored.next;
  });
  const auto moves = [](const Advance& each) { return each.to > each.stored.next; };
  if (std::ranges::none_of(shipment.advances, moves)) return Written{};
  return lacking.in_whole(writer.write({lacking.batch(), shipment.advances, letters}, deadline));
}

}  // namespace

WriteResult ship(CheckpointWriter& writer, const Shipment& shipment, const LogCheck& check_logs,
                 Deadline deadline) {
  constexpr int most_tries = 3;
  if (auto claimed = claim_new(writer, shipment.advances, check_logs, deadline); !claimed)
    return std::unexpected(std::move(claimed.error()));
  for (int tries = 0; tries < most_tries; ++tries) {
    auto written = write_what_is_lacking(writer, shipment, deadline);
    if (written || written.error().verdict != Verdict::stale) return written;
    if (auto current = catch_up(writer, shipment.advances, deadline); !current)
      return std::unexpected(std::move(current.error()));
  }
  return std::unexpected(
      Failure::down("stored_offset", "something else keeps changing its stored offsets"));
}

}  // namespace penstock
