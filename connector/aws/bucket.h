#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "aws/store_client.h"

namespace penstock::aws {

// A multipart upload. Readers see nothing of it until it is completed.
struct Upload {
  std::string key;
  std::string id;
  // The ETag of each part.
  std::vector<std::string> parts;
};

// S3's operations on one bucket. Each throws `StoreError`, after which a change may have been made
// or not. Blocking, and thread-safe.
class Bucket {
 public:
  struct Object {
    std::string content;
    std::string etag;
  };
  struct Entry {
    std::string key;
    uint64_t size = 0;
  };
  // Every part but the last has this size, which is S3's least. Some stores need them to be equal.
  static constexpr size_t part_size = 5 * MiB;
  static constexpr size_t most_parts = 10'000;

  Bucket(std::string name, StoreOptions options, const Logger& log)
      : client_(std::move(name), std::move(options), log) {}

  [[nodiscard]] std::string url_of(std::string_view key) const { return client_.url_of(key); }

  // For a small object. Empty if there is none.
  [[nodiscard]] std::optional<Object> get(const std::string& key, Deadline deadline);
  // Requires bytes that the object has.
  [[nodiscard]] std::string read(const std::string& key, uint64_t position, size_t count,
                                 Deadline deadline);
  [[nodiscard]] bool exists(const std::string& key, Deadline deadline);
  // One page of the keys after `start_after`, in order. Empty at the end.
  [[nodiscard]] std::vector<Entry> list(const std::string& prefix, const std::string& start_after,
                                        Deadline deadline);

  // Only data gets the storage class. Penstock reads its own objects again, so they must not be
  // archived.
  void put(const std::string& key, std::string_view content, bool is_data, Deadline deadline);
  // Writes only if the object has that ETag, or with an empty one if there is no object. Returns
  // the new ETag, or nothing if the condition has failed. An object that has this very content
  // counts as written: the condition also fails if an earlier try has worked and its answer was
  // lost.
  [[nodiscard]] std::optional<std::string> put_if(const std::string& key, std::string_view content,
                                                  const std::string& etag, Deadline deadline);
  void remove(const std::string& key, Deadline deadline);

  [[nodiscard]] Upload begin_upload(std::string key, bool is_data, Deadline deadline);
  // False if the store no longer has the upload.
  [[nodiscard]] bool add_part(Upload& upload, std::string_view bytes, Deadline deadline);
  // False if the store no longer has the upload, or has the object already. No other upload may be
  // completed under that key.
  [[nodiscard]] bool complete(const Upload& upload, Deadline deadline);
  // Leaves it alone if it may be the upload that made an object.
  void abort(const Upload& upload, Deadline deadline);
  // The uploads in progress for whose keys `is_wanted` holds, without their parts.
  [[nodiscard]] std::vector<Upload> list_uploads(
      const std::string& prefix, const std::function<bool(std::string_view)>& is_wanted,
      Deadline deadline);

 private:
  // Their ETags, or nothing if the store no longer has the upload.
  [[nodiscard]] std::optional<std::vector<std::string>> list_parts(const Upload& upload,
                                                                   Deadline deadline);
  [[nodiscard]] Fields headers_of_new_object(bool is_data) const;
  [[nodiscard]] StoreClient::Request put_request(const std::string& key, std::string_view content,
                                                 bool is_data) const;

  StoreClient client_;
};

}  // namespace penstock::aws
