#pragma once

#include "iceberg/table.h"

namespace penstock::iceberg {

// The values of one partition field in all files of a manifest.
struct PartitionSummary {
  bool has_null = false;
  std::optional<bool> has_nan;
  // Single values.
  std::optional<std::string> lowest;
  std::optional<std::string> highest;
};

// An entry of a manifest list.
struct ManifestFile {
  struct Counts {
    int64_t added = 0;
    int64_t existing = 0;
    int64_t deleted = 0;
  };

  std::string location;
  int64_t size = 0;
  int64_t spec_id = 0;
  // 0 for data, 1 for deletes.
  int64_t content = 0;
  int64_t sequence = 0;
  int64_t lowest_sequence = 0;
  int64_t snapshot_id = 0;
  Counts files;
  Counts rows;
  std::optional<std::vector<PartitionSummary>> partitions;
  std::optional<std::string> key_metadata;
};

// Empty if the list's file is gone.
[[nodiscard]] std::optional<std::vector<ManifestFile>> read_manifest_list(const Table& table,
                                                                          const Snapshot& snapshot,
                                                                          Deadline deadline);

[[nodiscard]] std::string encode_manifest_list(const Snapshot& snapshot,
                                               std::span<const ManifestFile> manifests);

// In the form that Iceberg's own file names have, since some stores take no others. `start` is up
// to twelve hexadecimal digits for it to begin with.
[[nodiscard]] std::string random_uuid(std::string_view start = "");

}  // namespace penstock::iceberg
