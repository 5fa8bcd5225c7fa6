#include "kafka/starts.h"

#include "base/units.h"

namespace penstock::kafka {
namespace {

template <class T>
using Answer = Positions::Answer<T>;
using Origins = GroupHistory::Origins;

std::string describe_loss(const Partition& partition, Offset offset, Offset log_start) {
  return fmt::format("{} is at offset {}, but its log now starts at {}: {} gone unread",
                     to_string(partition), offset, log_start,
                     count_of(static_cast<uint64_t>(log_start - offset), "record") +
                         (log_start - offset == 1 ? " is" : " are"));
}

class StartFinder {
 public:
  StartFinder(Positions positions, Deadline deadline)
      : positions_(positions), settings_(positions.settings()), deadline_(deadline) {}

  Starts starts;

  Answer<void> choose_first(const std::vector<Partition>& fresh, const Origins& origins) {
    std::vector<Partition> existing;
    for (const Partition& partition : fresh) {
      starts.metadata[partition] = origins.metadata_for(partition);
      // A partition may have been deleted since it was assigned. Nothing can be committed for it
      // then, and if it comes back it counts as new.
      if (origins.exists(partition)) {
        existing.push_back(partition);
      } else {
        starts.all[partition] = 0;
        starts.metadata[partition].topic = {};
      }
    }
    const auto beginnings = positions_.beginnings(existing, deadline_);
    if (!beginnings) return std::unexpected(beginnings.error());
    std::vector<Partition> old;
    std::vector<Partition> added;
    std::vector<Partition> forgotten;
    for (const auto& [partition, beginning] : *beginnings) {
      choose(partition, beginning);
      if (origins.forgotten.contains(partition.topic)) {
        forgotten.push_back(partition);
      } else {
        (may_skip_records(settings_) && origins.is_added(partition) ? added : old)
            .push_back(partition);
      }
    }
    starts.added.insert(added.begin(), added.end());
    if (!added.empty()) {
      starts.notes.push_back(
          fmt::format("no commit yet for {}, created after the group's first start: starting from "
                      "the beginning",
                      to_string(added)));
    }
    starts.resets += forgotten.size();
    if (!forgotten.empty()) {
      starts.warnings.push_back(fmt::format(
          "the commits of {} are gone, as when a topic is deleted and made anew: starting from the "
          "beginning",
          to_string(forgotten)));
    }
    return old.empty() ? Answer<void>{} : apply_start_from(old, origins);
  }

  Answer<void> reset_expired(const std::vector<Partition>& known) {
    const auto log_starts = positions_.beginnings(known, deadline_);
    if (!log_starts) return std::unexpected(log_starts.error());
    Offsets expired = *log_starts;
    std::erase_if(expired,
                  [&](const auto& each) { return starts.all.at(each.first) >= each.second; });
    const auto chosen = settings_.out_of_range == Reset::latest
                            ? positions_.ends(partitions_of(expired), deadline_)
                            : expired;
    if (!chosen) return std::unexpected(chosen.error());
    for (const auto& [partition, offset] : *chosen) {
      starts.warnings.push_back(fmt::format(
          "{}; reset to offset {}, as source.out_of_range says",
          describe_loss(partition, starts.all.at(partition), log_starts->at(partition)), offset));
      choose(partition, offset);
      starts.metadata[partition].fingerprint.reset();
      starts.expired.insert(partition);
      ++starts.resets;
    }
    return {};
  }

 private:
  void choose(const Partition& partition, Offset offset) {
    starts.all[partition] = starts.uncommitted[partition] = offset;
  }

  // Moves the partitions on from their beginnings.
  Answer<void> apply_start_from(const std::vector<Partition>& old, const Origins& origins) {
    const bool has_time = settings_.start_from == Reset::time;
    // Partitions without a time start at their end.
    std::map<std::optional<UnixMillis>, std::vector<Partition>> by_time;
    for (const Partition& partition : old) {
      if (has_time) {
        by_time[settings_.start_time].push_back(partition);
      } else if (settings_.start_from == Reset::latest) {
        // If the group has begun on the topic's other partitions, "latest" means the moment at
        // which it began.
        by_time[origins.committed.contains(partition.topic)
                    ? std::optional{origins.topics.at(partition.topic).since}
                    : std::nullopt]
            .push_back(partition);
      }
    }
    Offset skipped = 0;
    for (const auto& [time, partitions] : by_time) {
      const auto chosen = time ? positions_.at_time(partitions, *time, deadline_)
                               : positions_.ends(partitions, deadline_);
      if (!chosen) return std::unexpected(chosen.error());
      for (const auto& [partition, offset] : *chosen) {
        skipped += offset - starts.all.at(partition);
        choose(partition, offset);
      }
    }
    starts.notes.push_back(fmt::format(
        "no commit yet for {}: starting from {}{}", to_string(old),
        has_time                                ? format_time(settings_.start_time)
        : settings_.start_from == Reset::latest ? "latest"
                                                : "earliest",
        skipped > 0 ? ", which skips " + count_of(static_cast<uint64_t>(skipped), "record") : ""));
    if (has_time && settings_.start_time > wall_time()) {
      starts.warnings.emplace_back(
          "source.start_from is in the future, so reading starts at the end");
    }
    return {};
  }

  Positions positions_;
  const SourceSettings& settings_;
  Deadline deadline_;
};

}  // namespace

Answer<Starts> find_first_starts(Positions positions, GroupHistory& history,
                                 const std::vector<Partition>& partitions, Deadline deadline) {
  if (partitions.empty()) return {};
  const auto origins = history.read(partitions, deadline);
  if (!origins) return std::unexpected(origins.error());
  StartFinder finder{positions, deadline};
  if (auto chosen = finder.choose_first(partitions, *origins); !chosen)
    return std::unexpected(chosen.error());
  return std::move(finder.starts);
}

Answer<Starts> find_starts(Positions positions, GroupHistory& history,
                           const std::vector<Partition>& partitions, Deadline deadline) {
  const SourceSettings& settings = positions.settings();
  const auto commits = positions.commits_with_metadata(partitions, deadline);
  if (!commits) return std::unexpected(commits.error());
  StartFinder finder{positions, deadline};
  Starts& starts = finder.starts;
  std::vector<Partition> outdated;
  for (const auto& [partition, commit] : *commits) {
    history.note_commit(partition);
    starts.all[partition] = commit.offset;
    starts.metadata[partition] = commit.metadata.value_or(CommitMetadata{});
    if (!commit.metadata || !history.is_current(*commit.metadata)) outdated.push_back(partition);
  }
  const std::vector<Partition> known = partitions_of(starts.all);
  std::vector<Partition> fresh = partitions;
  std::erase_if(fresh, [&](const Partition& each) { return commits->contains(each); });

  if (!fresh.empty() && settings.start_from == Reset::error) {
    return std::unexpected(Positions::Error{
        fmt::format(R"(group "{}" has no commit for {}, and source.start_from is error; )"
                    "check the group's name, or set start_from to earliest, latest or a time",
                    settings.group, to_string(fresh)),
        true});
  }
  if (!fresh.empty() || !outdated.empty()) {
    const auto origins = history.read(partitions, deadline);
    if (!origins) return std::unexpected(origins.error());
    for (const Partition& partition : outdated) {
      CommitMetadata& metadata = starts.metadata.at(partition);
      metadata = {origins->group, origins->metadata_for(partition).topic, metadata.fingerprint};
      // Commit the new metadata now, since a topic may be created before the next record causes a
      // commit.
      if (may_skip_records(settings)) starts.uncommitted[partition] = starts.all.at(partition);
    }
    if (auto chosen = finder.choose_first(fresh, *origins); !chosen)
      return std::unexpected(chosen.error());
  }
  // With `out_of_range: error`, the first fetch detects an expired commit without an extra request.
  if (settings.out_of_range != Reset::error) {
    if (auto reset = finder.reset_expired(known); !reset) return std::unexpected(reset.error());
  }
  return std::move(starts);
}

std::string explain_out_of_range(Client& client, const Partition& partition, Offset offset) {
  constexpr int patience_ms = 3000;
  Offset low = 0;
  Offset high = 0;
  std::string cause =
      fmt::format("{} is at offset {}, which its log does not hold", to_string(partition), offset);
  if (rd_kafka_query_watermark_offsets(client.get(), partition.topic.c_str(), partition.number,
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
