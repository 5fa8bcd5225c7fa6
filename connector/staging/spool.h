#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"
#include "base/units.h"
#include "sink/failure.h"

namespace penstock {

// Files are finished early while a spool has more. It bounds the work of a stop.
inline constexpr size_t largest_spool = 512 * MiB;

// A scratch file for staged bytes that do not fit in memory and cannot be published yet. It has no
// name and is never synced: after a crash, Kafka still has the records. One descriptor serves any
// number of buffers. Thread-safe.
class Spool {
 public:
  // `remedy` ends the message of each failure.
  Spool(std::filesystem::path folder, std::string remedy)
      : folder_(std::move(folder)), remedy_(std::move(remedy)) {}

  // In `TMPDIR`, or else in /var/tmp, which unlike /tmp is seldom kept in memory.
  [[nodiscard]] static std::shared_ptr<Spool> in_temporary_folder();

  // Makes the file, if there is none yet. The first append does that too.
  [[nodiscard]] SinkResult<> open();

  // Of all buffers together.
  [[nodiscard]] size_t size() const { return size_; }

 private:
  friend class SpoolBuffer;

  [[nodiscard]] uint32_t take_block();
  void release(const std::vector<uint32_t>& blocks);
  [[nodiscard]] bool has_lost_data();
  [[nodiscard]] Failure failure(std::string_view action) const;

  const std::filesystem::path folder_;
  const std::string remedy_;
  std::atomic<size_t> size_ = 0;
  // Guards the rest. The descriptor does not change once it is open.
  std::mutex mutex_;
  Descriptor file_;
  uint32_t blocks_ = 0;
  std::vector<uint32_t> free_blocks_;
  bool has_lost_data_ = false;
};

// A sequence of bytes in a spool. Used by one thread at a time.
class SpoolBuffer {
 public:
  // `spool` may be null if nothing is appended.
  explicit SpoolBuffer(std::shared_ptr<Spool> spool) : spool_(std::move(spool)) {}
  SpoolBuffer(const SpoolBuffer&) = delete;
  SpoolBuffer& operator=(const SpoolBuffer&) = delete;
  ~SpoolBuffer() { clear(); }

  [[nodiscard]] size_t size() const { return size_; }
  // Appends all or nothing. A failure is an outage.
  [[nodiscard]] SinkResult<> append(std::string_view bytes);
  // Appends up to `count` bytes to `out`. A failure is fatal, since the bytes are nowhere else.
  [[nodiscard]] SinkResult<> read(size_t position, size_t count, std::string& out) const;
  void clear();

 private:
  [[nodiscard]] off_t place_of(size_t position) const;

  std::shared_ptr<Spool> spool_;
  std::vector<uint32_t> blocks_;
  size_t size_ = 0;
};

}  // namespace penstock
