#pragma once

#include <string>

#include "postgres/connection.h"
#include "postgres/target.h"
#include "sink/checkpoint.h"

namespace penstock::postgres {

// One sink's checkpoints, a row for each partition. No failure here is a record's fault.
class OffsetsTable {
 public:
  OffsetsTable(const Target& target, std::string group)
      : name_(target.offsets_table.quoted()), group_(std::move(group)), sink_(target.sink_name) {}

  // These three are called outside a transaction. See `CheckpointWriter`.
  SinkResult<> ensure(Connection& connection, Deadline deadline) const;
  SinkResult<Checkpoints> claim(Connection& connection, std::span<const Advance> partitions,
                                Deadline deadline) const;
  SinkResult<Checkpoints> read(Connection& connection, std::span<const Advance> partitions,
                               Deadline deadline) const;

  // First in the data's transaction, which then holds the rows until it ends.
  SinkResult<> advance(Connection& connection, std::span<const Advance> advances,
                       Deadline deadline) const;

  // Raises the fence too. It does nothing where there is no row.
  [[nodiscard]] Statement moving(const Partition& partition, Offset offset) const;

  [[nodiscard]] std::string how_to_forget(const Partition& partition) const;

 private:
  // Has the row's key as $1 to $4, then `more`.
  [[nodiscard]] Statement about(const Advance& advance, std::string_view sql,
                                const std::vector<std::string>& more = {}) const;

  std::string name_;
  std::string group_;
  std::string sink_;
};

}  // namespace penstock::postgres
