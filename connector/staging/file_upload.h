#pragma once

#include "aws/bucket.h"
#include "staging/spool.h"

namespace penstock {

// For each lane.
inline constexpr size_t parallel_requests = 8;

// One file on its way into a bucket, as a multipart upload. A call that has failed goes on where it
// stopped. Throws `aws::StoreError`. Used by one thread at a time.
class FileUpload {
 public:
  enum class Sent : uint8_t { all, was_aborted };

  // Bytes that do not fill a part wait in `spool`.
  FileUpload(std::string key, bool is_data, std::shared_ptr<Spool> spool)
      : upload_{std::move(key)}, is_data_(is_data), tail_(std::move(spool)) {}

  [[nodiscard]] const aws::Upload& upload() const { return upload_; }
  // Each request has its part in memory, so only small ones should be sent side by side.
  [[nodiscard]] bool has_small_rest() const {
    return tail_.size() <= aws::Bucket::part_size / parallel_requests;
  }

  [[nodiscard]] SinkResult<Sent> append(aws::Bucket& bucket, std::string_view bytes,
                                        Deadline deadline);
  // Leaves the upload for the caller to complete.
  [[nodiscard]] SinkResult<Sent> send_last_part(aws::Bucket& bucket, Deadline deadline);
  // Makes the object. A file of less than one part takes one request.
  [[nodiscard]] SinkResult<Sent> finish(aws::Bucket& bucket, Deadline deadline);

 private:
  SinkResult<Sent> send_part(aws::Bucket& bucket, std::string_view end, Deadline deadline);

  aws::Upload upload_;
  bool is_data_;
  // The bytes after the last whole part.
  SpoolBuffer tail_;
  // How much of the bytes of an append() that has failed is sent already.
  size_t taken_ = 0;
  bool is_finished_ = false;
};

// Calls `send` with each number below `count`: side by side where `is_small` holds, and then one by
// one. Returns the first failure.
[[nodiscard]] SinkResult<> send_each(size_t count, const std::function<bool(size_t)>& is_small,
                                     const std::function<SinkResult<>(size_t)>& send);

}  // namespace penstock
