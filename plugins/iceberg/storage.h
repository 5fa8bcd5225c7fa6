#pragma once

#include <mutex>

#include "iceberg/target.h"
#include "staging/file_upload.h"

// A table's files, in a bucket or on a disk, by the locations that its metadata uses. Everything
// here is blocking, and throws what `guarded` catches.
namespace penstock::iceberg {

// Lets the tables of one sink share their connections. Thread-safe.
class Buckets {
 public:
  explicit Buckets(Logger log) : log_(std::move(log)) {}

  [[nodiscard]] std::shared_ptr<aws::Bucket> get(const std::string& name,
                                                 const aws::StoreOptions& options);

 private:
  const Logger log_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<aws::Bucket>> buckets_;
};

// Its const functions are thread-safe.
class Storage {
 public:
  struct Place {
    // Null on a disk.
    std::shared_ptr<aws::Bucket> bucket;
    // A key, or a path.
    std::string name;
  };

  // Both must outlive this.
  Storage(const Target& target, Buckets& buckets)
      : target_(target), buckets_(buckets), options_(target.store) {}

  [[nodiscard]] static bool supports(std::string_view location);
  // With what the catalog has handed out.
  void configure(const Properties& settings);

  [[nodiscard]] Place place_of(const std::string& location) const;
  // Empty if there is no such file.
  [[nodiscard]] std::optional<std::string> read(const std::string& location,
                                                Deadline deadline) const;
  // Durably.
  void write(const std::string& location, std::string_view content, bool is_data,
             Deadline deadline) const;
  // It never fails. A file that is left only takes room.
  void remove(std::span<const std::string> locations, Deadline deadline) const;
  // Removes the folder's files whose names sort from `first_name` on, and its unfinished uploads.
  void clear_from(const std::string& folder, const std::string& first_name,
                  Deadline deadline) const;

 private:
  const Target& target_;
  Buckets& buckets_;
  aws::StoreOptions options_;
};

// A data file that is written piece by piece. A call that has failed goes on where it stopped. Both
// throw a failure with the verdict `stale` if something has removed the file. Used by one thread at
// a time.
class OutputFile {
 public:
  // `storage` must outlive this.
  OutputFile(const Storage& storage, std::string location, std::shared_ptr<Spool> spool);

  void append(std::string_view bytes, Deadline deadline);
  // Makes it durable.
  void finish(Deadline deadline);
  [[nodiscard]] bool has_small_rest() const { return upload_.has_small_rest(); }

 private:
  const Storage& storage_;
  std::string location_;
  FileUpload upload_;
  // On a disk, the bytes that are synced.
  uint64_t size_ = 0;
};

}  // namespace penstock::iceberg
