#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/compression.h"
#include "base/log.h"
#include "base/result.h"
#include "record/message.h"

namespace penstock {

// A write-once file in JSON Lines.
struct ArchiveFile {
  // A path, or a key.
  std::string name;
  uint64_t size = 0;
  Offset first_offset = 0;
  Compression compression = Compression::none;
};

[[nodiscard]] inline uint64_t size_of_files(std::span<const ArchiveFile> files) {
  uint64_t size = 0;
  for (const ArchiveFile& file : files) size += file.size;
  return size;
}

struct ArchiveListing {
  // By the topic and partition in their names, and sorted by their first offsets.
  std::map<Partition, std::vector<ArchiveFile>> partitions;
  // The visible files that have other names, and one of them.
  uint64_t other_files = 0;
  std::string other_file;
};

// A folder that a file sink has filled, on a disk or in a bucket. Blocking.
class Archive {
 public:
  // `place` is a path or an s3:// URL. A bucket that is down is tried for a while, unless `stops`
  // is set.
  [[nodiscard]] static Result<std::unique_ptr<Archive>> open(const std::string& place,
                                                             const Logger& log,
                                                             const std::atomic<bool>& stops);
  virtual ~Archive() = default;

  // With all folders below it, except hidden ones.
  [[nodiscard]] Result<ArchiveListing> list();
  // Requires bytes that the file has.
  [[nodiscard]] virtual Result<std::string> read(const ArchiveFile& file, uint64_t position,
                                                 size_t count) = 0;
  // For messages.
  [[nodiscard]] virtual std::string describe(const std::string& name) const = 0;

 protected:
  using OnFile = std::function<Result<>(std::string name, uint64_t size)>;

  [[nodiscard]] virtual Result<> visit_files(const OnFile& on_file) = 0;
};

}  // namespace penstock
