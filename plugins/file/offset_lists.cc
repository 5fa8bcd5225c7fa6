#include "file/offset_lists.h"

#include <filesystem>
#include <limits>

#include "base/text.h"
#include "base/units.h"

namespace penstock::file {

Offset number_in(std::string_view text, char separator, size_t position) {
  const auto fields = split(text, separator);
  return position < fields.size() ? parse_integer(fields[position]).value_or(0) : 0;
}

std::string OffsetLists::name_for(Offset first, Offset last, int64_t fence) const {
  return store_.from_root(fmt::format("{}-{}-{}{}", first, last, fence, extension_));
}

bool OffsetLists::overlaps(const std::string& name, Offset first, Offset last) const {
  return name.ends_with(extension_) && number_in(name, '-', 0) <= last &&
         number_in(name, '-', 1) >= first;
}

std::vector<std::string> OffsetLists::lines(const State& state, Offset first, Offset last) const {
  std::vector<std::string> found;
  const auto read = [&](const std::string& name) {
    const std::string list = store_.read(name);
    for (const std::string_view line : split(list, '\n')) {
      if (!line.empty()) found.emplace_back(line);
    }
  };
  // The old names are read first, so a list that the partition's owner renames meanwhile is not
  // missed.
  for (const Rename& rename : state.renames) {
    if (overlaps(std::filesystem::path{rename.to}.filename(), first, last)) read(rename.from);
  }
  for (const std::string& name : store_.list()) {
    if (overlaps(name, first, last)) read(name);
  }
  return found;
}

void OffsetLists::rewrite_from(Offset offset,
                               const std::function<std::string(std::string_view)>& edit,
                               int64_t later_fence) const {
  for (const std::string& name : store_.list()) {
    if (!overlaps(name, offset, std::numeric_limits<Offset>::max()) ||
        number_in(name.substr(0, name.find('.')), '-', 2) >= later_fence)
      continue;
    const std::string list = store_.read(name);
    std::string kept;
    for (const std::string_view line : split(list, '\n')) {
      if (const std::string edited = line.empty() ? "" : edit(line); !edited.empty())
        kept.append(edited).append("\n");
    }
    if (kept != list) store_.replace(name, kept);
  }
}

}  // namespace penstock::file
