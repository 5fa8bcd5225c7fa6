#include "repair/reset.h"

#include <algorithm>

#include "base/machine.h"
#include "base/text.h"
#include "base/units.h"
#include "repair/replay_history_writer.h"

namespace penstock {
namespace {

Result<std::vector<Partition>> choose_partitions(const kafka::TopicReader& reader,
                                                 const ResetRequest& request) {
  auto all = reader.partitions();
  if (!all) return all;
  std::vector<Partition> chosen;
  std::ranges::copy_if(*all, std::back_inserter(chosen), [&](const Partition& each) {
    return (request.topics.empty() || std::ranges::count(request.topics, each.topic) > 0) &&
           (request.partitions.empty() || std::ranges::count(request.partitions, each.number) > 0);
  });
  for (const std::string& topic : request.topics) {
    if (std::ranges::count(*all, topic, &Partition::topic) == 0)
      return fail(R"(the pipeline does not read topic "{}"; it reads {})", topic, to_string(*all));
  }
  for (const int32_t number : request.partitions) {
    if (std::ranges::count(chosen, number, &Partition::number) == 0)
      return fail("there is no partition {}; the pipeline reads {}", number, to_string(*all));
  }
  return chosen;
}

Offset wanted_offset(const ResetTarget& target, const kafka::Lag& lag, const Offsets& at_time) {
  using Kind = ResetTarget::Kind;
  switch (target.kind) {
    case Kind::earliest:
      return lag.beginning;
    case Kind::latest:
      return lag.end;
    case Kind::time:
      return at_time.at(lag.partition);
    case Kind::offset:
      return target.number;
    case Kind::shift:
      return lag.position + std::min(target.number, INT64_MAX - lag.position);
  }
  std::unreachable();
}

Result<> add_stored_offsets(const Plan& plan, const std::vector<Partition>& partitions,
                            bool moves_sinks, std::vector<Move>& moves) {
  for (const SinkPlan& sink : plan.sinks) {
    if (sink.sink->offset_store() == nullptr) continue;
    const std::string& name = sink.name();
    const auto stored =
        sink.sink->offset_store()->read_offsets(plan.sink_context(), partitions, sink.deadline());
    if (!stored)
      return fail(R"(cannot read the offsets of sink "{}": {})", name, stored.error().message);
    for (Move& move : moves) {
      const auto found = stored->find(move.from.partition);
      if (found == stored->end()) continue;
      move.stored[name] = found->second;
      if (moves_sinks || found->second >= move.to) continue;
      return fail(R"(sink "{}" has {} only up to offset {}, and would stop the pipeline at {}; )"
                  "use --sinks reset to skip those records there too",
                  name, to_string(found->first), found->second, move.to);
    }
  }
  return {};
}

// Writes the reset to the replay history. Only from there can a replay learn that an exactly-once
// sink has passed a dead letter's offset again, perhaps in a log that no longer has that record.
Result<> record_on_history(const Plan& plan, kafka::TopicReader& reader,
                           const std::vector<Move>& moves) {
  if ((!plan.delivery.sink_commits_offsets &&
       std::ranges::none_of(plan.delivery.sinks, &SinkPolicy::is_exactly_once)) ||
      reader.partitions(plan.dead_letter_topic.name).empty())
    return {};
  const ReplayRun run{.group = plan.source.group, .by = user_at_host()};
  std::vector<ReplayEvent> events;
  events.reserve(moves.size());
  for (const Move& move : moves) {
    // Kafka drops the commits of a deleted topic, but the sinks keep their offsets.
    Offset from = move.from.position;
    for (const auto& [sink, stored] : move.stored) from = std::max(from, stored);
    events.push_back(reset_event(run, {move.from.partition, from, move.to}));
  }
  ReplayHistoryWriter history{plan, run};
  const auto exists = history.create_topic(reader);
  return exists ? history.write(events) : exists;
}

}  // namespace

Result<ResetTarget> ResetTarget::parse(std::string_view text) {
  if (text == "earliest") return ResetTarget{Kind::earliest};
  if (text == "latest") return ResetTarget{Kind::latest};
  const bool goes_on = text.starts_with('+');
  if (const auto number = parse_integer(text.substr(goes_on ? 1 : 0));
      number && !text.starts_with("+-"))
    return ResetTarget{goes_on || text.starts_with('-') ? Kind::shift : Kind::offset, *number};
  if (const auto time = parse_moment(text)) return ResetTarget{.kind = Kind::time, .time = *time};
  return fail(
      R"(--to takes earliest, latest, a time such as 2026-03-15T08:00:00Z or -2h, an offset, )"
      R"(or a shift such as +10 or -10; not "{}"{})",
      text, suggestion(text, std::vector<std::string>{"earliest", "latest"}));
}

Result<std::vector<Move>> plan_reset(const Plan& plan, kafka::TopicReader& reader,
                                     const ResetRequest& request) {
  const auto partitions = choose_partitions(reader, request);
  if (!partitions) return std::unexpected(partitions.error());
  const auto at_time = request.to.kind == ResetTarget::Kind::time
                           ? reader.at_time(*partitions, request.to.time)
                           : Offsets{};
  if (!at_time) return std::unexpected(at_time.error());
  const auto lags = kafka::count_lag(reader, *partitions);
  if (!lags) return std::unexpected(lags.error());
  std::vector<Move> moves;
  for (const kafka::Lag& lag : *lags) {
    const Offset wanted = wanted_offset(request.to, lag, *at_time);
    const Offset to = std::max(std::min(wanted, lag.end), lag.beginning);
    moves.push_back({lag, to, to != wanted});
  }
  if (auto added = add_stored_offsets(plan, *partitions, request.moves_sinks, moves); !added)
    return std::unexpected(added.error());
  return moves;
}

Result<> check_group_is_empty(kafka::TopicReader& reader) {
  const std::string& name = reader.source().group;
  const auto group = reader.admin().describe_group(name);
  if (!group) return std::unexpected(group.error());
  if (group->members.empty()) return {};
  const kafka::GroupMember& first = group->members.front();
  return fail(
      R"(group "{}" has {}, such as {} on {}. Stop them all first; one that was killed, or )"
      "is static, counts until its session has timed out",
      name, count_of(group->members.size(), "member"), first.client_id, first.host);
}

Result<> execute_reset(const Plan& plan, kafka::TopicReader& reader, const std::vector<Move>& moves,
                       bool moves_sinks) {
  constexpr const char* remedy =
      "Some offsets may have moved: repeat the reset before a member starts";
  if (auto is_empty = check_group_is_empty(reader); !is_empty) return is_empty;
  for (const SinkPlan& sink : plan.sinks) {
    Offsets offsets;
    for (const Move& move : moves) {
      // An offset that does not move is written too, so that the sink forgets the routing that is
      // stored with it.
      if (const auto stored = move.stored.find(sink.name()); stored != move.stored.end())
        offsets[move.from.partition] = moves_sinks ? move.to : stored->second;
    }
    if (offsets.empty()) continue;
    const auto moved =
        sink.sink->offset_store()->move_offsets(plan.sink_context(), offsets, sink.deadline());
    if (!moved)
      return fail(R"(cannot move sink "{}": {}. {})", sink.name(), moved.error().message, remedy);
  }
  Offsets commits;
  for (const Move& move : moves) commits[move.from.partition] = move.to;
  if (const auto set = reader.admin().set_commits(plan.source.group, commits); !set)
    return fail("cannot move the group: {}. {}", set.error(), remedy);
  if (const auto recorded = record_on_history(plan, reader, moves); !recorded)
    plan.log.warn("{}. A replay of earlier dead letters may misjudge what the sinks have",
                  recorded.error());
  return {};
}

}  // namespace penstock
