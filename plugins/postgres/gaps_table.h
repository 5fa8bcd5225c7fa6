#pragma once

#include <string>

#include "postgres/connection.h"
#include "postgres/target.h"
#include "sink/checkpoint.h"

namespace penstock::postgres {

// The gaps of one exactly-once sink. They change in the transactions that move its offsets. Each
// partition also has a row with first_offset -1, which holds the `GapsOrigin` and the routing. That
// row's fence follows the checkpoint's. If the fence has risen by more than one, an owner in
// between stored no gaps, and the origin moves up to the checkpoint.
class GapsTable {
 public:
  GapsTable(const Target& target, std::string group);

  // Call outside a transaction. Creates the table if this role may. Until this has found the table
  // usable, the functions below add no statement about gaps: a role that was set up for an earlier
  // release must go on working.
  SinkResult<> ensure(Connection& connection, Deadline deadline) const;

  // Adds `move`, which claims or moves a checkpoint, and the statements that keep the gaps correct.
  // `move` must not take the checkpoint forward beyond `skips_to`. Returns the position of `move`.
  size_t add_move(std::vector<Statement>& statements, Statement move, const Partition& partition,
                  Offset skips_to) const;
  // The stored `Checkpoint::routing`, from the answers to `add_move`'s statements. `position` is
  // what `add_move` returned.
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
  // A statement with the partition's key as $1 to $4, and then `more`.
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
