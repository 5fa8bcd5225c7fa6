#include "kafka/positions.h"

#include "base/units.h"

namespace penstock::kafka {
namespace {

std::string describe_loss(const Partition& partition, Offset offset, Offset log_start) {
  return fmt::format("{} is at offset {}, but its log now starts at {}: {} gone unread",
                     to_string(partition), offset, log_start,
                     count_of(static_cast<uint64_t>(log_start - offset), "record") +
                         (log_start - offset == 1 ? " is" : " are"));
}

}  // namespace

Positions::Answer<Offsets> Positions::to_answer(rd_kafka_resp_err_t error,
                                                const PartitionList& list) {
  error = first_error(error, list.get());
  if (error == RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED ||
      error == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED) {
    return std::unexpected(
        Error{fmt::format(R"({}; allow this user to read the topics and the group "{}")",
                          rd_kafka_err2str(error), settings_.group),
              true});
  }
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR) return std::unexpected(Error{client_.explain(error)});
  Offsets offsets;
  for (const auto& entry : entries(list.get())) {
    if (entry.offset >= 0) offsets[{entry.topic, entry.partition}] = entry.offset;
  }
  return offsets;
}

Positions::Answer<Offsets> Positions::commits(const std::vector<Partition>& partitions,
                                              Deadline deadline) {
  if (partitions.empty()) return {};
  const PartitionList list = to_list(partitions);
  auto answer =
      to_answer(rd_kafka_committed(client_.get(), list.get(), milliseconds_until(deadline)), list);
  // The library goes on looking for a coordinator that it may not use, and only times out.
  if (!answer && answer.error().message == rd_kafka_err2str(RD_KAFKA_RESP_ERR__TIMED_OUT))
    answer.error().message += fmt::format(
        R"(; if Kafka has ACLs, allow this user to read the group "{}")", settings_.group);
  return answer;
}

Positions::Answer<Offsets> Positions::look_up(const std::vector<Partition>& partitions,
                                              int64_t time, Deadline deadline) {
  if (partitions.empty()) return {};
  const PartitionList list = to_list(partitions, time);
  auto offsets = to_answer(
      rd_kafka_offsets_for_times(client_.get(), list.get(), milliseconds_until(deadline)), list);
  if (offsets && time < 0 && offsets->size() < partitions.size()) {
    return std::unexpected(Error{"a partition has no leader"});
  }
  return offsets;
}

Positions::Answer<Offsets> Positions::beginnings(const std::vector<Partition>& partitions,
                                                 Deadline deadline) {
  return look_up(partitions, RD_KAFKA_OFFSET_BEGINNING, deadline);
}

Positions::Answer<Offsets> Positions::ends(const std::vector<Partition>& partitions,
                                           Deadline deadline) {
  return look_up(partitions, RD_KAFKA_OFFSET_END, deadline);
}

Positions::Answer<Offsets> Positions::at_time(const std::vector<Partition>& partitions,
                                              UnixMillis time, Deadline deadline) {
  // The ends come first, so that a record that arrives between the two questions is not skipped.
  auto offsets = ends(partitions, deadline);
  if (!offsets) return offsets;
  auto found = look_up(partitions, std::max<int64_t>(time.time_since_epoch().count(), 0), deadline);
  if (found) found->merge(*offsets);
  return found;
}

Positions::Answer<Offsets> Positions::choose(const std::vector<Partition>& partitions, Reset reset,
                                             Deadline deadline) {
  if (reset == Reset::time) return at_time(partitions, settings_.start_time, deadline);
  return reset == Reset::earliest ? beginnings(partitions, deadline) : ends(partitions, deadline);
}

Positions::Answer<void> Positions::reset_expired(Starts& starts,
                                                 const std::vector<Partition>& partitions,
                                                 Deadline deadline) {
  const auto log_starts = choose(partitions, Reset::earliest, deadline);
  if (!log_starts) return std::unexpected(log_starts.error());
  std::vector<Partition> expired;
  for (const auto& [partition, log_start] : *log_starts) {
    if (starts.all.at(partition) < log_start) expired.push_back(partition);
  }
  auto chosen = choose(expired, settings_.out_of_range, deadline);
  if (!chosen) return std::unexpected(chosen.error());
  for (const auto& [partition, offset] : *chosen) {
    starts.warnings.push_back(fmt::format(
        "{}; reset to offset {}, as source.out_of_range says",
        describe_loss(partition, starts.all.at(partition), log_starts->at(partition)), offset));
  }
  starts.expired.insert(expired.begin(), expired.end());
  starts.chosen.merge(*chosen);
  return {};
}

Positions::Answer<Positions::Starts> Positions::starts(const std::vector<Partition>& partitions,
                                                       Deadline deadline) {
  auto committed = commits(partitions, deadline);
  if (!committed) return std::unexpected(committed.error());
  Starts starts{.all = std::move(*committed)};
  std::vector<Partition> known;
  std::vector<Partition> fresh;
  for (const Partition& partition : partitions)
    (starts.all.contains(partition) ? known : fresh).push_back(partition);

  if (!fresh.empty() && settings_.start_from == Reset::error) {
    return std::unexpected(
        Error{fmt::format(R"(group "{}" has no commit for {}, and source.start_from is error; )"
                          "check the group's name, or set start_from to earliest, latest or a time",
                          settings_.group, to_string(fresh)),
              true});
  }
  auto chosen = choose(fresh, settings_.start_from, deadline);
  if (!chosen) return std::unexpected(chosen.error());
  starts.chosen = std::move(*chosen);
  if (!fresh.empty()) {
    starts.notes.push_back(fmt::format("no commit yet for {}: starting from {}", to_string(fresh),
                                       settings_.start_from == Reset::time
                                           ? format_time(settings_.start_time)
                                       : settings_.start_from == Reset::earliest ? "earliest"
                                                                                 : "latest"));
  }
  if (!fresh.empty() && settings_.start_from == Reset::time && settings_.start_time > wall_time()) {
    starts.warnings.emplace_back(
        "source.start_from is in the future, so reading starts at the end");
  }
  // With `error`, the first fetch finds out at no extra cost.
  if (settings_.out_of_range != Reset::error) {
    if (auto reset = reset_expired(starts, known, deadline); !reset)
      return std::unexpected(reset.error());
  }
  for (const auto& [partition, offset] : starts.chosen) starts.all[partition] = offset;
  return starts;
}

std::string Positions::explain_out_of_range(const Partition& partition, Offset offset) {
  constexpr int patience_ms = 3000;
  Offset low = 0;
  Offset high = 0;
  std::string cause =
      fmt::format("{} is at offset {}, which its log does not hold", to_string(partition), offset);
  if (rd_kafka_query_watermark_offsets(client_.get(), partition.topic.c_str(), partition.number,
                                       &low, &high, patience_ms) == RD_KAFKA_RESP_ERR_NO_ERROR) {
    cause = offset < low ? describe_loss(partition, offset, low)
                         : fmt::format("{}: it ends at {}, so the topic was made anew or cut short",
                                       cause, high);
  }
  return cause +
         "; to go on all the same, set source.out_of_range to earliest or latest, or run penstock "
         "offsets reset";
}

}  // namespace penstock::kafka
