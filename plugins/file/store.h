#pragma once

#include <memory>
#include <optional>

#include "base/findings.h"
#include "file/layout.h"
#include "file/shared_files.h"
#include "staging/spool.h"

namespace penstock::file {

// Where a sink with `dir` keeps its files and its state: a disk, or a bucket. It belongs to one
// group. Blocking, and thread-safe.
class Store {
 public:
  virtual ~Store() = default;

  [[nodiscard]] virtual std::shared_ptr<Spool> make_spool() const = 0;
  [[nodiscard]] virtual std::unique_ptr<FolderPublisher> make_publisher(
      std::shared_ptr<Spool> spool) const = 0;

  // As `Sink::inspect`.
  virtual void inspect(Findings& findings, Deadline deadline) const = 0;

  // As `Publisher::check`.
  [[nodiscard]] virtual SinkResult<> check(Batch batch) const = 0;
  // Publishes the items of a replay, all or none. They must be of one partition, in offset order.
  [[nodiscard]] virtual SinkResult<> add_replayed(Batch items, Deadline deadline) const = 0;

  // These three do for one partition what those of `OffsetStore` do.
  [[nodiscard]] virtual SinkResult<std::optional<Offset>> read_offset(const Partition& partition,
                                                                      Deadline deadline) const = 0;
  [[nodiscard]] virtual SinkResult<> move_offset(const Partition& partition, Offset offset,
                                                 Deadline deadline) const = 0;
  [[nodiscard]] virtual SinkResult<std::optional<GapList>> read_gaps(const Partition& partition,
                                                                     Offset first, Offset last,
                                                                     Deadline deadline) const = 0;
};

[[nodiscard]] std::unique_ptr<Store> make_disk_store(Layout layout);
// Requires a layout with a bucket.
[[nodiscard]] std::unique_ptr<Store> make_bucket_store(Layout layout);

}  // namespace penstock::file
