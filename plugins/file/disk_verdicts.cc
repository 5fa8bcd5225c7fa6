#include "file/disk_verdicts.h"

#include <set>

namespace penstock::file {

SinkResult<> check_folders(const Layout& layout, Disk& disk, Batch batch) {
  std::set<std::string_view> seen{""};
  for (size_t i = 0; i < batch.size(); ++i) {
    const std::string_view folder = layout.folder_of(*batch[i]);
    if (!seen.insert(folder).second || !disk.is_obstructed(layout.root / folder)) continue;
    const auto message = fmt::format("a file stands in the way of the folder {}; move it",
                                     (layout.root / folder).string());
    return std::unexpected(disk.is_obstructed(layout.root)
                               ? Failure::down("file_error", message)
                               : Failure::of_item(i, {"invalid_path", message}));
  }
  return {};
}

}  // namespace penstock::file
