#include "file/state_folder.h"

#include <set>
#include <thread>

#include "base/clock.h"

namespace penstock::file {

using namespace std::chrono_literals;

void StateFolder::create() const {
  disk_.make_folders(folder_);
  for (FilePath at = folder_; at.has_relative_path(); at = at.parent_path())
    disk_.sync_folder(at.parent_path());
}

std::optional<State> StateFolder::read_as_written() const {
  const auto text = disk_.read(folder_ / ".state");
  if (!text) return std::nullopt;
  return parse_state_or_throw(*text, folder_ / ".state");
}

std::optional<State> StateFolder::read() const {
  auto state = read_as_written();
  if (!state || !state->condition) return state;
  return resolved(*state, is_commit(transaction(state->condition->transaction).read()));
}

StateFolder StateFolder::transaction(const std::string& id) const {
  return {layout_, disk_, folder_.parent_path() / transactions_folder / id};
}

bool StateFolder::decide(const State& proposal) const {
  create();
  const auto held = lock();
  if (!read_as_written()) write(proposal);
  return is_commit(recover());
}

std::unique_ptr<Disk::File> StateFolder::lock() const {
  // Short, since the sink's other partitions wait meanwhile.
  const Deadline deadline = Clock::now() + 2s;
  auto file = disk_.open(folder_ / ".lock", 0);
  while (!file->try_lock()) {
    if (Clock::now() > deadline)
      throw DiskError{fmt::format("another member holds the lock in {}; if it is frozen, end it",
                                  folder_.string())};
    std::this_thread::sleep_for(2ms);
  }
  return file;
}

void StateFolder::add_rename(State& state, const std::string& name,
                             std::string_view content) const {
  state.renames.push_back(
      {fmt::format(".{}-{}{}", state.checkpoint.fence, state.renames.size(), part_extension),
       name});
  const auto file = disk_.open(folder_ / state.renames.back().from, 0);
  file->append(content);
  file->sync();
}

void StateFolder::write(const State& state) const {
  // A missing .part file counts as renamed, so its name must be durable before the state lists it.
  if (!state.renames.empty() || state.condition) disk_.sync_folder(folder_);
  replace(".state", to_text(state));
}

void StateFolder::replace(const std::string& name, std::string_view content) const {
  const auto file = disk_.open(folder_ / ".state.new", 0);
  file->append(content);
  file->sync();
  disk_.replace(folder_ / ".state.new", folder_ / name);
  disk_.sync_folder(folder_);
}

std::optional<State> StateFolder::recover() const {
  auto state = read_as_written();
  if (!state) return state;
  // The last owner may have died before its state was durable.
  disk_.sync_folder(folder_);
  if (state->condition)
    state = resolved(*state, transaction(state->condition->transaction).decide({}));
  finish_renames(*state);
  return state;
}

void StateFolder::finish_renames(const State& state) const {
  if (state.renames.empty()) return;
  std::vector<const Rename*> pending;
  std::set<FilePath> targets;
  std::set<FilePath> parents;
  std::set<FilePath> sources;
  for (const Rename& rename : state.renames) {
    const FilePath target = (layout_.root / rename.to).parent_path();
    targets.insert(target);
    sources.insert(source_of(rename).parent_path());
    if (!disk_.size(source_of(rename))) continue;
    pending.push_back(&rename);
    disk_.make_folders(target);
    for (FilePath at = FilePath{rename.to}.parent_path(); at.has_relative_path();
         at = at.parent_path())
      parents.insert((layout_.root / at).parent_path());
  }
  for (const FilePath& parent : parents) disk_.sync_folder(parent);
  for (const Rename* rename : pending) {
    std::string name = rename->to;
    for (int attempt = 2; !disk_.move_if_free(source_of(*rename), layout_.root / name); ++attempt)
      name = with_suffix(rename->to, fmt::format("_{}", attempt));
  }
  for (const FilePath& target : targets) disk_.sync_folder(target);
  for (const FilePath& source : sources) disk_.sync_folder(source);
}

FilePath StateFolder::source_of(const Rename& rename) const {
  return (folder_ / rename.from).lexically_normal();
}

void StateFolder::remove_parts() const {
  for (const std::string& name : list()) {
    if (name.ends_with(part_extension)) disk_.remove(folder_ / name);
  }
}

}  // namespace penstock::file
