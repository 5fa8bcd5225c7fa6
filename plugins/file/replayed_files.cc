#include "file/replayed_files.h"

#include <map>
#include <set>

#include "sink/sink_admin.h"

namespace penstock::file {

void ReplayedFiles::add(Batch items) const {
  state_folder_.create();
  const auto lock = state_folder_.lock();
  State state{
      .checkpoint = {.fence = state_folder_.recover().value_or(State{}).checkpoint.fence + 1}};
  state_folder_.remove_parts();

  const Offset first = items.front()->message->offset;
  const Offset last = items.back()->message->offset;
  const auto lines = lists().lines(state, first, last);
  const std::set<std::string_view> known{lines.begin(), lines.end()};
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

  for (auto& [folder, file] : files) {
    auto& [name, content] = file;
    append_compressed(content, std::exchange(content, {}), layout_.compression);
    state_folder_.add_rename(state, name, content);
  }
  if (layout_.is_exactly_once)
    state_folder_.add_rename(state, lists().name_for(first, last, state.checkpoint.fence), list);
  state_folder_.write(state);
  state_folder_.finish_renames(state);
}

void ReplayedFiles::forget_from(Offset offset) const {
  if (!state_folder_.read()) return;
  const auto lock = state_folder_.lock();
  std::ignore = state_folder_.recover();
  lists().rewrite_from(offset, [offset](std::string_view line) {
    return std::string{number_in(line, ' ', 0) < offset ? line : ""};
  });
}

}  // namespace penstock::file
