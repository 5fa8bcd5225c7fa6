#include "file/inspection.h"

#include <unistd.h>

#include "base/units.h"

namespace penstock::file {

namespace fs = std::filesystem;

void inspect_place(const FilePath& place, bool is_file, Findings& findings) {
  std::error_code ignored;
  FilePath existing = fs::absolute(place);
  while (!fs::exists(existing, ignored) && existing.has_relative_path())
    existing = existing.parent_path();
  const bool wants_file = is_file && existing == fs::absolute(place);
  if (wants_file ? !fs::is_regular_file(existing, ignored) : !fs::is_directory(existing, ignored))
    return findings.fail("{} is not a {}; move it, or name another place", existing.string(),
                         wants_file ? "plain file" : "folder");
  if (access(existing.c_str(), wants_file ? R_OK | W_OK : W_OK | X_OK) != 0)
    return findings.fail("{}", disk_error("write to", existing).what());
  findings.ok("this user may write to {}", place.string());
  if (const auto room = fs::space(existing, ignored).available; room < GiB)
    findings.warn("its disk has only {} MiB free, and a full disk is an outage", room / MiB);
}

}  // namespace penstock::file
