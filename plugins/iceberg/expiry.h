#pragma once

#include "iceberg/table.h"

namespace penstock::iceberg {

// The oldest snapshots of the main branch, which the next commit removes.
class Expiry {
 public:
  // Chooses by `expire_snapshots`, and keeps what the table's properties, branches and tags need.
  explicit Expiry(const Table& table);

  [[nodiscard]] std::vector<int64_t> ids() const;
  // After the commit. Removes their manifest lists, and the manifests that no later snapshot has.
  // Data files are left alone. It never fails.
  void remove_files(const Table& table, Deadline deadline) const;

 private:
  // Oldest first.
  std::vector<Snapshot> expired_;
  // The snapshot after them. Empty if others than its descendants may need their manifests.
  std::optional<Snapshot> survivor_;
};

}  // namespace penstock::iceberg
