#pragma once

#include "iceberg/manifest_list.h"
#include "parquet/file_writer.h"

namespace penstock::iceberg {

struct DataFile {
  std::string location;
  std::shared_ptr<const Layout> layout;
  PartitionValues partition;
  std::shared_ptr<parquet::FileSummary> summary = std::make_shared<parquet::FileSummary>();
};

// Writes a manifest that adds files of one layout. Its entries take their snapshot and sequence
// number from the list, so the same manifest serves every try of a commit.
[[nodiscard]] ManifestFile write_manifest(const Table& table, std::span<const DataFile> files,
                                          Deadline deadline);

// Keeps the list short. Once it has eight of Penstock's own manifests of about one size, it writes
// them as one for `snapshot`, and puts that in their place. So each entry is rewritten only a few
// times. Returns the new file's location, or nothing.
std::optional<std::string> merge_manifests(const Table& table, const Snapshot& snapshot,
                                           std::vector<ManifestFile>& manifests, Deadline deadline);

}  // namespace penstock::iceberg
