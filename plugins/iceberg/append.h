#pragma once

#include <functional>

#include "iceberg/manifests.h"

namespace penstock::iceberg {

// What a commit changes besides adding files.
struct Changes {
  Properties properties;
  Properties summary;
  // The files that were written for this try alone, and those that are unused once it has worked.
  std::vector<std::string> new_files;
  std::vector<std::string> old_files;
};

// Adds one snapshot to a table's main branch. The REST protocol has no condition on properties. But
// each change to them comes with a snapshot, so the condition on the branch stands for one.
// Blocking, and throws what `guarded` catches.
class Append {
 public:
  // Called for each try, after the table is loaded again. Returns nothing if there is nothing to
  // do.
  using Plan = std::function<std::optional<Changes>()>;

  // `table` must outlive this. The files must be durable, and there may be none.
  Append(Table& table, std::vector<DataFile> files, std::optional<UnixMillis> newest_record = {});

  // Tries again after each conflict. After an exception it may be called again, and then finds out
  // whether the last try has worked.
  void commit(const Plan& plan, Deadline deadline);
  // Removes the files, unless a request to commit them was ever sent. It never fails.
  void abandon(Deadline deadline) const;

 private:
  void write_manifests(Deadline deadline);
  [[nodiscard]] bool try_commit(Changes& changes, Deadline deadline);
  [[nodiscard]] Properties summary(Properties more) const;
  void report() const;

  Table& table_;
  std::vector<DataFile> files_;
  std::optional<UnixMillis> newest_record_;
  int64_t snapshot_id_;
  std::vector<ManifestFile> manifests_;
  size_t files_in_manifests_ = 0;
  bool was_sent_ = false;
};

}  // namespace penstock::iceberg
