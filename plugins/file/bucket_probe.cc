#include "file/bucket_probe.h"

#include <thread>

#include "base/digest.h"

namespace penstock::file {

std::string ignored_condition(const Layout& layout, Deadline deadline) {
  aws::Bucket& bucket = *layout.bucket;
  const std::string key = layout.root / hidden_folder / ("probe-" + random_hex(8));
  // Gives the new ETag, or nothing.
  const auto write = [&](std::string_view content, const std::string& etag) {
    for (;; std::this_thread::sleep_for(std::chrono::seconds{1})) {
      try {
        return bucket.put_if(key, content, etag, deadline).value_or("");
      } catch (const aws::StoreError& error) {
        // Some stores take one write a second to a key.
        if (error.status != 429) throw;
      }
    }
  };
  const std::string first = write("first", "");
  std::string ignored;
  if (first.empty() || !write("second", "").empty()) {
    ignored = "If-None-Match";
  } else if (write("third", first).empty() || !write("fourth", first).empty()) {
    ignored = "If-Match";
  }
  bucket.remove(key, deadline);
  return ignored;
}

std::string explain_ignored_condition(const std::string& header) {
  return fmt::format(
      "the store ignores {} on a write, so a frozen member could write records twice. "
      "delivery: exactly_once needs a store with conditional writes; use one, or use at_least_once",
      header);
}

}  // namespace penstock::file
