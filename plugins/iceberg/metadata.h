#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"

namespace penstock::iceberg {

using Properties = std::map<std::string, std::string, std::less<>>;

struct Snapshot {
  int64_t id = 0;
  std::optional<int64_t> parent;
  int64_t sequence = 0;
  UnixMillis time;
  std::string manifest_list;
  // From the summary of a snapshot that Penstock has made; see stored_offsets.h.
  std::string sink;
  std::string offsets;
};

// What Penstock needs of a table's metadata.
struct Metadata {
  // From a catalog's answer to a load, a creation or a commit. Throws `TableError`.
  [[nodiscard]] static Metadata parse(std::string_view answer);

  // Null if there is no such snapshot.
  [[nodiscard]] const Snapshot* find(std::optional<int64_t> id) const;
  // The main branch's snapshots that have not expired, newest first.
  [[nodiscard]] std::vector<const Snapshot*> history() const;
  [[nodiscard]] std::string property(std::string_view name, std::string otherwise = "") const;
  // With no slash at the end.
  [[nodiscard]] std::string data_folder() const;
  [[nodiscard]] std::string metadata_folder() const;

  int64_t format_version = 0;
  std::string uuid;
  std::string location;
  int64_t last_sequence = 0;
  UnixMillis last_updated;
  int32_t last_column_id = 0;
  int32_t schema_id = 0;
  int32_t spec_id = 0;
  // JSON, which is parsed only when an id has changed.
  std::string schemas;
  std::string specs;
  // JSON: the branches and tags by name.
  std::string refs;
  Properties properties;

  std::map<int64_t, Snapshot> snapshots;
  // The head of the main branch, and its summary.
  std::optional<int64_t> current;
  Properties summary;

  // How to reach the files, as the catalog has said. Empty after a commit.
  Properties storage;
};

}  // namespace penstock::iceberg
