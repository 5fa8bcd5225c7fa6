#include "runtime/lane_writer.h"

#include "kafka/offset_queries.h"

namespace penstock {
namespace {

Result<std::vector<Partition>> find_foreign(const kafka::SourceSettings& source,
                                            const Checkpoints& checkpoints, Deadline deadline) {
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

}  // namespace

LaneWriter::LaneWriter(Sink::AnyWriter writer, const SinkContext& context)
    : writer_(std::move(writer)), check_logs_(std::bind_front(find_foreign, context.source)) {}

SinkResult<> LaneWriter::prepare(Deadline deadline) {
  return std::visit([&](const auto& writer) { return writer->prepare(deadline); }, writer_);
}

WriteResult LaneWriter::write(Job& job, Deadline deadline) {
  try {
    if (const auto* direct = std::get_if<std::unique_ptr<Writer>>(&writer_))
      return (*direct)->write(job.batch(), deadline);
    return write_once(*std::get<std::unique_ptr<CheckpointWriter>>(writer_), job.checkpoint_write(),
                      check_logs_, deadline);
  } catch (const std::exception& error) {
    return std::unexpected(Failure{Verdict::fatal, "internal_error", error.what()});
  }
}

}  // namespace penstock
