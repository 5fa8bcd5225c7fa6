#pragma once

#include <functional>

#include "restore/partition_reader.h"
#include "restore/progress_file.h"
#include "restore/restore_target.h"

namespace penstock {

struct RestoreRequest {
  // The flags that choose the records.
  [[nodiscard]] std::string selection() const;

  // A folder, or an s3:// URL.
  std::string from;
  // The `source.format` of the pipeline that wrote the archive. By default, this one's.
  std::optional<Format> format;
  // Likewise its `source.key_format`.
  std::optional<Format> key_format;
  TimeRange times;
  // An empty list stands for all.
  std::vector<std::string> topics;
  std::vector<int32_t> partitions;
  std::filesystem::path progress_file;
};

// Runs the records of an archive through a pipeline's steps and sinks, a partition at a time and in
// order. It neither reads nor moves the group's or the sinks' offsets. Used by one thread.
class Restore {
 public:
  // Gets the bytes of the archive that are done, and all.
  using OnProgress = std::function<void(uint64_t done, uint64_t total)>;

  Restore(Plan plan, RestoreRequest request, const std::atomic<bool>& stops);

  // Lists the archive, reads its first value and finds earlier progress. It changes nothing.
  [[nodiscard]] Result<> scan();
  // Requires scan(). Removes the progress file once all is restored.
  [[nodiscard]] Result<> execute(const OnProgress& on_progress);

  // The files that the request has chosen.
  [[nodiscard]] const ArchiveListing& listing() const { return listing_; }
  // The first offset that an earlier run has left to do, if it has begun the partition.
  [[nodiscard]] std::optional<Offset> resumes_at(const Partition& partition) const;
  // What the operator should know before it runs.
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }
  [[nodiscard]] Totals totals() const { return target_ ? target_->totals() : Totals{}; }

 private:
  Result<> check_first_value();
  Result<> restore_partition(const Partition& partition, std::span<const ArchiveFile> files);
  Result<> deliver_round(const Partition& partition);
  void add_to_round(Message message);

  RestoreRequest request_;
  // In which the archive has its keys and values.
  Formats formats_;
  std::shared_ptr<const Plan> plan_;
  const std::atomic<bool>& stops_;
  std::unique_ptr<Archive> archive_;
  ArchiveListing listing_;
  std::vector<std::string> warnings_;
  RestoreProgress progress_;
  OnProgress on_progress_;
  uint64_t bytes_done_ = 0;
  uint64_t bytes_in_all_ = 0;
  // The records that are in memory, and are delivered, together.
  std::vector<std::shared_ptr<Chunk>> round_;
  std::optional<RestoreTarget> target_;
};

}  // namespace penstock
