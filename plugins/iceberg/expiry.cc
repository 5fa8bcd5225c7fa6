#include "iceberg/expiry.h"

#include <set>

#include "base/resources.h"
#include "iceberg/errors.h"
#include "iceberg/manifest_list.h"

namespace penstock::iceberg {
namespace {

// Bounds the time that one commit spends on it.
constexpr size_t most_expired = 32;

std::set<int64_t> held_by_other_refs(const Metadata& metadata, const Json& refs) {
  std::set<int64_t> held;
  for (const auto& [name, ref] : refs.items()) {
    if (name == "main") continue;
    const Snapshot* at = metadata.find(ref.at("snapshot-id").get<int64_t>());
    if (at != nullptr && ref.at("type") == "tag") held.insert(at->id);
    for (size_t steps = 0;
         ref.at("type") != "tag" && at != nullptr && steps < metadata.snapshots.size();
         ++steps, at = metadata.find(at->parent))
      held.insert(at->id);
  }
  return held;
}

}  // namespace

Expiry::Expiry(const Table& table) {
  const Metadata& metadata = table.metadata();
  const std::optional<Duration> age = table.warehouse().target.snapshot_age;
  if (!age || metadata.property("gc.enabled") == "false") return;
  const Json refs = Json::parse(metadata.refs);
  const std::set<int64_t> held = held_by_other_refs(metadata, refs);
  const int64_t least =
      refs.value("main", Json::object())
          .value(
              "min-snapshots-to-keep",
              parse_integer(metadata.property("history.expire.min-snapshots-to-keep")).value_or(1));
  std::vector<const Snapshot*> history = metadata.history();
  const bool is_one_line = held.empty() && history.size() == metadata.snapshots.size();
  for (; std::ssize(history) > std::max<int64_t>(least, 1) && expired_.size() < most_expired &&
         history.back()->time + *age < wall_time();
       history.pop_back()) {
    if (!held.contains(history.back()->id)) expired_.push_back(*history.back());
  }
  if (is_one_line && !expired_.empty()) survivor_ = *history.back();
}

std::vector<int64_t> Expiry::ids() const {
  std::vector<int64_t> ids;
  std::ranges::transform(expired_, std::back_inserter(ids), &Snapshot::id);
  return ids;
}

void Expiry::remove_files(const Table& table, Deadline deadline) const {
  // A catalog may ignore the request.
  if (std::ranges::any_of(ids(), [&](int64_t id) { return table.metadata().find(id) != nullptr; }))
    return;
  std::set<std::string> unused;
  std::ignore = guarded([&] {
    const auto kept = survivor_ ? read_manifest_list(table, *survivor_, deadline) : std::nullopt;
    if (!kept) return;
    std::vector<std::vector<ManifestFile>> lists(expired_.size());
    run_side_by_side(lists.size(), parallel_requests, [&](size_t i) {
      if (auto list = read_manifest_list(table, expired_[i], deadline)) lists[i] = std::move(*list);
    });
    for (const auto& list : lists)
      std::ranges::transform(list, std::inserter(unused, unused.end()), &ManifestFile::location);
    for (const ManifestFile& manifest : *kept) unused.erase(manifest.location);
  });
  for (const Snapshot& snapshot : expired_) unused.insert(snapshot.manifest_list);
  table.storage().remove(std::vector(unused.begin(), unused.end()), deadline);
}

}  // namespace penstock::iceberg
