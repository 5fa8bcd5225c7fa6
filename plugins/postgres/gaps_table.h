#pragma once

#include <string>

#include "postgres/connection.h"
#include "postgres/target.h"
#include "sink/checkpoint.h"

namespace penstock::postgres {

// One exactly-once sink's gaps, which change in the transactions that move its offsets. Each
// partition also has a row with first_offset -1 for their origin and the routing. That row's fence
// follows the checkpoint's, so an owner that stored no gaps shows as a jump, and the origin then
// moves up.
class GapsTable {
 public:
  GapsTable(const Target& target, std::string group);

  // Outside a transaction. Makes the table if this role may. Until this has found it usable, no
  // statement about gaps is added: a role that was set up for an earlier release must go on
  // working.
  SinkResult<> ensure(Connection& connection, Deadline deadline) const;

  // Adds the statement that claims or moves a checkpoint, with what keeps the gaps true. It moves
  // the checkpoint forward to `skips_to` at most. Returns the position of that statement.
  size_t add_move(std::vector<Statement>& statements, Statement move, const Partition& partition,
                  Offset skips_to) const;
  // `Checkpoint::routing` as that move found it.
  [[nodiscard]] static std::string routing_in(std::span<const QueryResult> answers,
                                              size_t position);
  // These two are for the transaction that moves the checkpoint.
  void add_routing(std::vector<Statement>& statements, const Partition& partition,
                   const std::string& routing) const;
  void add_gaps(std::vector<Statement>& statements, const CheckpointUpdate& update) const;

  // See `OffsetStore::read_gaps`.
  SinkResult<std::optional<GapList>> read(Connection& connection, const Partition& partition,
                                          Offset first, Offset last, Deadline deadline) const;

 private:
  // Has the partition's key as $1 to $4, then `more`.
  [[nodiscard]] Statement about(const Partition& partition, std::string_view sql,
                                std::vector<Parameter> more = {}) const;
  SinkResult<bool> is_usable(Connection& connection, Deadline deadline) const;

  std::string name_;
  std::string offsets_;
  std::string group_;
  std::string sink_;
  Logger log_;
  std::shared_ptr<std::atomic<bool>> is_in_use_;
};

}  // namespace penstock::postgres
