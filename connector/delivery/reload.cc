#include "delivery/reload.h"

#include "delivery/rerouting.h"

namespace penstock {
namespace {

void note_positions(const PartitionState& state, size_t sink, const SinkPolicy& policy,
                    SinkHistory& history) {
  const SinkCursor& cursor = state.cursors()[sink];
  Offset closed_below = state.trimmed();
  if (cursor.checkpoint) {
    const Offset next = cursor.checkpoint->stored.next;
    // A write in doubt may have been found stored, by a job that then failed for another partition.
    const bool is_ahead = next > cursor.offsets.lowest_unfinished().value_or(state.admitted());
    const Offset attempted = std::max(cursor.checkpoint->attempted, next);
    const bool is_in_doubt = attempted > next || is_ahead;
    closed_below = policy.is_exactly_once || is_in_doubt ? next : std::min(closed_below, next);
    if (cursor.checkpoint->is_claimed()) {
      history.fence_in_doubt = is_in_doubt ? cursor.checkpoint->stored.fence : 0;
      history.maybe_closed_below = is_in_doubt ? attempted : 0;
    }
  }
  history.closed_below = std::max(history.closed_below, closed_below);
}

void note_deliveries(const PartitionState& state, PartitionHistory& history) {
  for (const AcceptedChunk& accepted : state.chunks()) {
    for (const QueuedItem& entry : accepted.entries) {
      const auto& checkpoint = state.cursors()[entry.item->sink].checkpoint;
      SinkHistory& sink = history.sinks[entry.item->sink];
      const bool is_durable =
          entry.is_written && (!checkpoint || entry.offset < checkpoint->stored.next);
      if (entry.offset >= sink.closed_below)
        (is_durable ? sink.delivered : sink.awaited).add(entry.offset, entry.item->part);
    }
  }
}

// The admitted parts that some sink, or the dead-letter topic, has yet to get.
PartSet unfinished_parts(const PartitionState& state, const PartitionHistory& history) {
  PartSet unfinished;
  for (const AcceptedChunk& accepted : state.chunks()) {
    for (const QueuedItem& entry : accepted.entries) {
      if (!history.covers(entry.item->sink, entry.offset, entry.item->part))
        unfinished.add(entry.offset, entry.item->part);
    }
    for (const Rejection& each :
         std::span{accepted.processed->rejections}.first(accepted.admitted_rejections)) {
      if (!history.sinks_lacking(each.letter).empty())
        unfinished.add(each.letter.message->offset, each.letter.part);
    }
  }
  return unfinished;
}

// The split records in that range of which the sink has some parts, but not the whole.
std::set<Offset> partly_covered(const PartitionHistory& history, size_t sink, Offset first,
                                Offset end) {
  const SinkHistory& own = history.sinks[sink];
  std::set<Offset> offsets;
  for (const PartSet* parts : {&own.delivered, &own.letters, &history.letters}) {
    for (const auto& [offset, part] : parts->between(first, end)) {
      if (!part.empty() && !history.covers(sink, offset, "")) offsets.insert(offset);
    }
  }
  return offsets;
}

// A sink that has every part that is still unfinished anywhere needs no more of that record,
// however the next plan splits it.
void note_whole_records(const PartitionState& state, const PartSet& unfinished,
                        PartitionHistory& history) {
  for (size_t sink = 0; sink < history.sinks_in_plan; ++sink) {
    // What a sink has staged may have left memory, and so be unfinished without being listed.
    const Offset first = std::max(state.trimmed(), state.committable());
    for (const Offset offset : partly_covered(history, sink, first, state.admitted())) {
      const auto is_covered = [&](const PartSet::Member& each) {
        return history.covers(sink, offset, each.part);
      };
      if (std::ranges::all_of(unfinished.at(offset), is_covered))
        history.sinks[sink].delivered.add(offset, "");
    }
  }
}

PartitionHistory history_of(const PartitionState& state, const DeliveryPolicy& policy) {
  PartitionHistory history = state.history();
  for (size_t sink = 0; sink < policy.sinks.size(); ++sink)
    note_positions(state, sink, policy.sinks[sink], history.sinks[sink]);
  note_deliveries(state, history);
  note_whole_records(state, unfinished_parts(state, history), history);
  history.erase_below(state.committable());
  history.counted_until = std::max(history.counted_until, state.accepted());
  return history;
}

// For each of the next plan's sinks, the earlier one whose place it takes. A renamed sink is known
// by its destination, and one with a new destination by its name.
std::vector<SinkHistory*> find_predecessors(std::vector<SinkHistory>& earlier,
                                            const std::vector<SinkPolicy>& sinks) {
  std::vector<SinkHistory*> found(sinks.size());
  for (const auto& [by_name, by_destination] :
       {std::pair{true, true}, {false, true}, {true, false}}) {
    for (SinkHistory& each : earlier) {
      for (size_t sink = 0; sink < sinks.size() && std::ranges::count(found, &each) == 0; ++sink) {
        if (found[sink] == nullptr && (!by_name || each.name == sinks[sink].name) &&
            (!by_destination || each.routing.destination == sinks[sink].routing.destination))
          found[sink] = &each;
      }
    }
  }
  return found;
}

bool may_take_more(const SinkHistory& before, const SinkHistory& now) {
  return may_take_more(before.routing, now.routing, before.steps == now.steps);
}

SinkHistory continued(SinkHistory history, SinkHistory as, bool is_transactional) {
  if (may_take_more(history, as))
    history.rerouted_below = std::max(history.closed_below, history.maybe_closed_below);
  if (may_take_more(as, history) || history.steps != as.steps) history.awaited = {};
  // Another destination's fence could have the same number.
  if (!is_transactional &&
      (history.name != as.name || history.routing.destination != as.routing.destination))
    history.fence_in_doubt = 0;
  history.name = std::move(as.name);
  history.routing = std::move(as.routing);
  history.steps = std::move(as.steps);
  return history;
}

std::unexpected<std::string> half_delivered(const Partition& partition, Offset offset) {
  return fail(
      "only some parts of the split record {}-{} are delivered, and other steps could split it "
      "differently. Let the sinks catch up, or first reload with the steps unchanged",
      to_string(partition), offset);
}

std::unexpected<std::string> out_of_reach(const Assignment& assignment, const SinkHistory& ahead,
                                          const SinkHistory& other) {
  return fail(
      R"(the change could move records from sink "{}" to sink "{}", which cannot go back before )"
      "offset {} of {}, and the records from offset {} on are not finished. Let the sinks catch "
      "up, or first reload with the steps and the routing unchanged",
      other.name, ahead.name, ahead.rerouted_below, to_string(assignment.partition),
      assignment.start);
}

// Stored offsets go by the sink's name, so one that is ahead of the commit must keep its own.
Result<> check_name(const Assignment& assignment, const std::vector<SinkHistory>& earlier,
                    const SinkHistory* before, const SinkPolicy& sink) {
  for (const SinkHistory& each : earlier) {
    // An at-least-once sink needs its offset only to learn whether a write in doubt has worked.
    const Offset ahead =
        std::max(sink.is_exactly_once ? each.closed_below : 0, each.maybe_closed_below);
    if (!sink.has_checkpoints || (&each == before) == (each.name == sink.name) ||
        ahead <= assignment.start)
      continue;
    return fail(
        R"(the name "{}" would go to another sink, but offsets are stored by name. Sink "{}" )"
        "cannot go back before offset {} of {}, and the records from offset {} on are not "
        "finished. Let the sinks catch up, or first reload with the names unchanged",
        sink.name, each.name, ahead, to_string(assignment.partition), assignment.start);
  }
  return {};
}

Result<> change_plan(Assignment& assignment, const DeliveryPolicy& current,
                     const DeliveryPolicy& next) {
  PartitionHistory& history = assignment.history;
  std::vector<SinkHistory> earlier = std::exchange(history.sinks, {});
  const auto was_in_plan = [&](const SinkHistory* sink) {
    return sink != nullptr && sink < earlier.data() + current.sinks.size();
  };
  const auto predecessors = find_predecessors(earlier, next.sinks);
  std::vector<const SinkHistory*> taking_less;
  for (size_t sink = 0; sink < next.sinks.size(); ++sink) {
    const SinkHistory fresh{next.sinks[sink], next.steps};
    const SinkHistory* before = predecessors[sink];
    if (auto named = check_name(assignment, earlier, before, next.sinks[sink]); !named)
      return named;
    history.sinks.push_back(before != nullptr ? continued(*before, fresh, next.sink_commits_offsets)
                                              : fresh);
    if (was_in_plan(before) && may_take_more(fresh, *before)) taking_less.push_back(before);
    if (current.steps == next.steps && (before == nullptr || before->steps == next.steps)) continue;
    if (const auto parted = partly_covered(history, sink, assignment.start, highest_offset);
        !parted.empty())
      return half_delivered(assignment.partition, *parted.begin());
  }
  history.sinks_in_plan = next.sinks.size();
  for (const SinkHistory& removed : earlier) {
    if (std::ranges::count(predecessors, &removed) > 0) continue;
    if (was_in_plan(&removed)) taking_less.push_back(&removed);
    // A later reload may bring it back.
    if (std::max({removed.closed_below, removed.delivered.end(), removed.letters.end()}) >
        assignment.start)
      history.sinks.push_back(removed);
  }
  for (const SinkHistory* other : taking_less) {
    for (size_t sink = 0; sink < next.sinks.size(); ++sink) {
      if (predecessors[sink] != other && history.sinks[sink].rerouted_below > assignment.start)
        return out_of_reach(assignment, history.sinks[sink], *other);
    }
  }
  return {};
}

}  // namespace

Result<Assignment> carry_over(const PartitionState& state, const DeliveryPolicy& current,
                              const DeliveryPolicy& next) {
  Assignment assignment{.partition = state.partition(),
                        .start = state.committable(),
                        .history = history_of(state, current)};
  assignment.follows_loss = state.follows_loss() && assignment.start == state.start();
  if (auto changed = change_plan(assignment, current, next); !changed)
    return std::unexpected(std::move(changed.error()));
  PartitionHistory& history = assignment.history;
  history.highest_delivered = std::min(state.highest_delivered(), history.end() - 1);
  // A sink that comes back may be ahead of all that stayed.
  for (const SinkHistory& sink : std::span{history.sinks}.first(history.sinks_in_plan))
    history.highest_delivered = std::max(history.highest_delivered, sink.delivered.end() - 1);
  return assignment;
}

}  // namespace penstock
