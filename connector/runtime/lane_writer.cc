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

LaneWriter::LaneWriter(const Sink& sink, const SinkContext& context) {
  if (!sink.make_checkpoint_writer) {
    plain_ = sink.make_writer(context);
    return;
  }
  with_checkpoints_ = sink.make_checkpoint_writer(context);
  check_logs_ = std::bind_front(find_foreign, context.source);
}

SinkResult<> LaneWriter::prepare(Deadline deadline) {
  return plain_ ? plain_->prepare(deadline) : with_checkpoints_->prepare(deadline);
}

WriteResult LaneWriter::write(Job& job, Deadline deadline) {
  try {
    if (plain_) return plain_->write(job.batch(), deadline);
    return write_once(*with_checkpoints_, job.checkpoint_batch(), check_logs_, deadline);
  } catch (const std::exception& error) {
    return std::unexpected(Failure{Verdict::fatal, "internal_error", error.what()});
  }
}

}  // namespace penstock
