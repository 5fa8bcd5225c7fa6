#include "sink/foreign_checkpoints.h"

#include "kafka/offset_queries.h"

namespace penstock {

Result<std::vector<Partition>> find_foreign_checkpoints(const kafka::SourceSettings& source,
                                                        const Checkpoints& checkpoints,
                                                        Deadline deadline) {
  Offsets log_fingerprints;
  for (const auto& [partition, stored] : checkpoints)
    log_fingerprints[partition] = stored.log_fingerprint.offset;
  std::vector<Partition> foreign;
  const auto compare = [&](const Message& message) {
    if (LogFingerprint::of(message).hash != checkpoints.at(*message.partition).log_fingerprint.hash)
      foreign.push_back(*message.partition);
  };
  const auto logs = kafka::look_up_records(source, log_fingerprints, compare, deadline);
  if (!logs) return std::unexpected(logs.error());
  foreign.insert(foreign.end(), logs->never_held.begin(), logs->never_held.end());
  for (const auto& [partition, end] : logs->ends) {
    if (checkpoints.at(partition).next > end) foreign.push_back(partition);
  }
  return foreign;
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
