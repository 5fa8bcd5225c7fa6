#include "file/replayed_files.h"

#include "file/replayed_items.h"

namespace penstock::file {

void ReplayedFiles::add(Batch items) const {
  state_folder_.create();
  const auto lock = state_folder_.lock();
  State state{
      .checkpoint = {.fence = state_folder_.recover().value_or(State{}).checkpoint.fence + 1}};
  state_folder_.remove_parts();

  const auto [files, list] =
      ReplayedItems{state_folder_}.encode_new(layout_, items, state.checkpoint.fence);
  if (files.empty()) return;
  for (const auto& [name, content] : files) state_folder_.add_rename(state, name, content);
  if (layout_.is_exactly_once) state_folder_.add_rename(state, list.name, list.content);
  state_folder_.write(state);
  state_folder_.finish_renames(state);
}

void ReplayedFiles::forget_from(Offset offset) const {
  if (!state_folder_.read()) return;
  const auto lock = state_folder_.lock();
  std::ignore = state_folder_.recover();
  ReplayedItems{state_folder_}.forget_from(offset);
}

}  // namespace penstock::file
