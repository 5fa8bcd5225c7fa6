#include "file/replayed_files.h"

#include <map>

#include "base/text.h"
#include "base/units.h"
#include "sink/upkeep.h"

namespace penstock::file {
namespace {

// A list is called FIRST-LAST-NUMBER.v1, by its offsets and the state's number. It has a line of
// `OFFSET KEY` for each item.
constexpr std::string_view list_extension = ".v1";

Offset number_in(std::string_view text, char separator, size_t position) {
  return parse_integer(split(text, separator).at(position)).value_or(0);
}

}  // namespace

std::set<std::string> ReplayedFiles::listed(Offset first, Offset last) const {
  std::set<std::string> lines;
  for (const std::string& name : disk_.list(staging_.folder())) {
    if (!name.ends_with(list_extension) || number_in(name, '-', 0) > last ||
        number_in(name, '-', 1) < first)
      continue;
    const std::string list = disk_.read(staging_.folder() / name).value_or("");
    for (const std::string_view line : split(list, '\n')) lines.emplace(line);
  }
  return lines;
}

void ReplayedFiles::add(Batch items) const {
  staging_.create();
  const auto lock = staging_.lock();
  State state{.checkpoint = {.fence = staging_.recover().value_or(State{}).checkpoint.fence + 1}};
  staging_.remove_parts();

  const Offset first = items.front()->message->offset;
  const Offset last = items.back()->message->offset;
  const auto known = listed(first, last);
  std::string list;
  // By folder: the file's name and its content.
  std::map<std::string_view, std::pair<std::string, std::string>> files;
  for (const Item* item : items) {
    const std::string line = fmt::format("{} {}", item->message->offset, replay_key(*item));
    if (known.contains(line)) continue;
    list += line + '\n';
    const std::string_view folder = layout_.folder_of(*item);
    auto& [name, content] = files[folder];
    if (name.empty()) {
      name = layout_.file_name(folder, *item->message);
      content = layout_.format.csv_header;
    }
    layout_.format.append(*item, content);
  }
  if (files.empty()) return;

  const auto stage = [&](const std::string& name, std::string_view content) {
    state.renames.push_back(
        {fmt::format(".{}-{}{}", state.checkpoint.fence, state.renames.size(), part_extension),
         name});
    const auto file = disk_.open(staging_.folder() / state.renames.back().from, 0);
    file->append(content);
    file->sync();
  };
  for (auto& [folder, file] : files) {
    auto& [name, content] = file;
    append_compressed(content, std::exchange(content, {}), layout_.compression);
    stage(name, content);
  }
  if (layout_.is_exactly_once) {
    stage(staging_.folder().lexically_relative(layout_.root) /
              fmt::format("{}-{}-{}{}", first, last, state.checkpoint.fence, list_extension),
          list);
  }
  staging_.write(state);
  staging_.finish_renames(state);
}

void ReplayedFiles::forget_from(Offset offset) const {
  if (!staging_.read()) return;
  const auto lock = staging_.lock();
  std::ignore = staging_.recover();
  for (const std::string& name : disk_.list(staging_.folder())) {
    if (!name.ends_with(list_extension) || number_in(name, '-', 1) < offset) continue;
    const std::string list = disk_.read(staging_.folder() / name).value_or("");
    std::string kept;
    for (const std::string_view line : split(list, '\n')) {
      if (!line.empty() && number_in(line, ' ', 0) < offset) kept.append(line).append("\n");
    }
    staging_.replace(name, kept);
  }
}

}  // namespace penstock::file
