#include "sink/foreign_checkpoints.h"

#include <thread>

#include "kafka/offset_queries.h"

namespace penstock {
namespace {

struct Mismatches {
  std::vector<Partition> with_other_record;
  std::vector<Partition> too_short;
};

Result<Mismatches> compare_logs(const kafka::SourceSettings& source, const Checkpoints& checkpoints,
                                Deadline deadline) {
  Offsets log_fingerprints;
  for (const auto& [partition, stored] : checkpoints)
    log_fingerprints[partition] = stored.log_fingerprint.offset;
  Mismatches found;
  const auto compare = [&](const Message& message) {
    if (LogFingerprint::of(message).hash != checkpoints.at(*message.partition).log_fingerprint.hash)
      found.with_other_record.push_back(*message.partition);
  };
  const auto logs = kafka::look_up_records(source, log_fingerprints, compare, deadline);
  if (!logs) return std::unexpected(logs.error());
  found.too_short = logs->never_held;
  for (const auto& [partition, end] : logs->ends) {
    if (checkpoints.at(partition).next > end) found.too_short.push_back(partition);
  }
  return found;
}

}  // namespace

Result<std::vector<Partition>> find_foreign_checkpoints(const kafka::SourceSettings& source,
                                                        const Checkpoints& checkpoints,
                                                        Deadline deadline) {
  const auto allowed = deadline - Clock::now();
  auto found = compare_logs(source, checkpoints, deadline);
  if (found && found->with_other_record.empty() && !found->too_short.empty()) {
    source.log.warn("the log of {} lacks records that a sink has stored; asking again in {}s",
                    to_string(found->too_short.front()), kafka::shortness_to_believe.count());
    std::this_thread::sleep_for(kafka::shortness_to_believe);
    found = compare_logs(source, checkpoints, Clock::now() + allowed);
  }
  if (!found) return std::unexpected(found.error());
  return found->with_other_record.empty() ? found->too_short : found->with_other_record;
}

Failure cannot_compare_logs(const std::string& cause) {
  return Failure::down("stored_offset",
                       "cannot compare its stored offsets with Kafka's log: " + cause);
}

Failure foreign_checkpoint(const Partition& partition, Offset stored, const std::string& remedy) {
  return {
      Verdict::fatal, "stored_offset",
      fmt::format("its stored offset {} for {} comes from an earlier topic of that name, or from a "
                  "log that was cut short since. To deliver this topic's records, {}",
                  stored, to_string(partition), remedy)};
}

}  // namespace penstock
