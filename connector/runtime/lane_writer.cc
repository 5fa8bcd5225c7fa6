#include "runtime/lane_writer.h"

#include "sink/foreign_checkpoints.h"

namespace penstock {

LaneWriter::LaneWriter(Sink::AnyWriter writer, const SinkContext& context)
    : writer_(std::move(writer)),
      check_logs_(std::bind_front(find_foreign_checkpoints, context.source)) {}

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
