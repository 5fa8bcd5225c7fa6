#pragma once

#include <deque>

#include "iceberg/journal.h"
#include "staging/shared_publisher.h"

namespace penstock::iceberg {

// What a member knows of a partition since its claim, whichever tables its records go to.
struct Ownership {
  // Everything below it is published.
  Offset next = 0;
  std::string routing;
  // The dead letters from this origin on, for a table that gets the partition's records only now
  // and then.
  GapsOrigin origin;
  std::vector<Gap> gaps;
};
using Ownerships = std::map<Partition, Ownership>;

// A member's staged files and claims in one table. Blocking, throws what `guarded` catches, and is
// used by one thread at a time.
class TableWriter {
 public:
  // `table` must exist, and must outlive this.
  explicit TableWriter(Table& table) : table_(table) {}

  // Raises the fences, with one commit.
  [[nodiscard]] Checkpoints claim(std::span<const CheckpointUpdate> partitions, Deadline deadline);
  // For a table that was not known at the claim. It notes what the table has, and the next commit
  // raises the fences if that is still so. Does nothing for a partition that is claimed or joined.
  void join(const std::vector<Partition>& partitions, const Ownerships& owned, Deadline deadline);
  // For a new assignment.
  void forget(const Partition& partition) { claims_.erase(partition); }

  // Whether the table lacks the record, which then counts as staged. Requires a joined partition.
  [[nodiscard]] bool take(const Message& message);
  // Both require a record that was taken.
  [[nodiscard]] std::string location_for(const Message& first) const;
  OutputFile& add_file(DataFile file, std::shared_ptr<Spool> spool);

  // Commits the files with the offsets. Throws `stale` if a partition with records in them has
  // another owner. After any other exception, it is called again with the same arguments. Does
  // nothing once it has worked.
  void commit(std::span<Advance> advances, const Ownerships& owned, Deadline deadline);
  // Forgets what is staged or committed.
  void clear();

 private:
  struct Claim {
    // As this member has last read or written it.
    std::optional<StoredOffset> stored;
    std::string writer;
    // The table has the records below it from an earlier owner.
    Offset skips_below = 0;
    bool was_rerouted = false;
    bool has_records = false;
  };

  [[nodiscard]] std::optional<Changes> plan(std::span<Advance> advances, const Ownerships& owned,
                                            Deadline deadline) const;
  [[nodiscard]] StoredOffset advanced(const Claim& claim, const Advance& advance,
                                      const Ownership& owned,
                                      std::vector<Journal::Entry>& gaps) const;
  [[nodiscard]] bool is_moved_by(const Advance& advance) const;
  void finish_files(Deadline deadline);

  Table& table_;
  std::map<Partition, Claim> claims_;
  std::vector<DataFile> files_;
  std::deque<OutputFile> outputs_;
  std::optional<UnixMillis> newest_record_;
  // Set once the files are durable.
  std::optional<Append> append_;
  bool is_committed_ = false;
};

[[nodiscard]] std::string how_to_forget(const Warehouse& warehouse, std::string_view table,
                                        const Partition& partition);

}  // namespace penstock::iceberg
