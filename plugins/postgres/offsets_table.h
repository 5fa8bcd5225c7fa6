#pragma once

#include <string>

#include "postgres/gaps_table.h"

namespace penstock::postgres {

// One sink's checkpoints, a row for each partition. No failure here is a record's fault.
class OffsetsTable {
 public:
  OffsetsTable(const Target& target, const std::string& group)
      : name_(target.offsets_table.quoted()),
        group_(group),
        sink_(target.sink_name),
        log_(target.log),
        gaps_(target, group) {}

  // These three are called outside a transaction. See `CheckpointWriter`.
  SinkResult<> ensure(Connection& connection, Deadline deadline) const;
  SinkResult<Checkpoints> claim(Connection& connection,
                                std::span<const CheckpointUpdate> partitions,
                                Deadline deadline) const;
  SinkResult<Checkpoints> read(Connection& connection, std::span<const CheckpointUpdate> partitions,
                               Deadline deadline) const;

  // Call first in the data's transaction, which then locks the checkpoints' rows until it ends.
  SinkResult<> advance(Connection& connection, std::span<const CheckpointUpdate> updates,
                       Deadline deadline) const;

  // The statements that move the checkpoints and raise their fences. They do nothing where there is
  // no row. Called outside a transaction.
  SinkResult<std::vector<Statement>> moving(Connection& connection, const Offsets& offsets,
                                            Deadline deadline) const;

  [[nodiscard]] std::string how_to_forget(const Partition& partition) const;

 private:
  // A statement with the row's key as $1 to $4, and then `more`.
  [[nodiscard]] Statement about(const CheckpointUpdate& update, std::string_view sql,
                                const std::vector<std::string>& more = {}) const;

  std::string name_;
  std::string group_;
  std::string sink_;
  Logger log_;
  GapsTable gaps_;
};

}  // namespace penstock::postgres
