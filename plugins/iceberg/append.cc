#include "iceberg/append.h"

#include <random>

#include "iceberg/errors.h"
#include "iceberg/expiry.h"

namespace penstock::iceberg {
namespace {

int64_t new_snapshot_id() {
  std::random_device random;
  return std::uniform_int_distribution<int64_t>{1, INT64_MAX}(random);
}

Json to_json(const Snapshot& snapshot, int32_t schema_id, const Properties& summary) {
  Json json{{"snapshot-id", snapshot.id},
            {"sequence-number", snapshot.sequence},
            {"timestamp-ms", snapshot.time.time_since_epoch().count()},
            {"manifest-list", snapshot.manifest_list},
            {"schema-id", schema_id},
            {"summary", summary}};
  if (snapshot.parent) json["parent-snapshot-id"] = *snapshot.parent;
  return json;
}

// The update replaces the whole branch, so it repeats the branch's own retention settings.
Json move_main_to(int64_t snapshot_id, const Metadata& metadata) {
  Json update = Json::parse(metadata.refs).value("main", Json::object());
  update.update({{"action", "set-snapshot-ref"},
                 {"ref-name", "main"},
                 {"type", "branch"},
                 {"snapshot-id", snapshot_id}});
  return update;
}

}  // namespace

Append::Append(Table& table, std::vector<DataFile> files, std::optional<UnixMillis> newest_record)
    : table_(table),
      files_(std::move(files)),
      newest_record_(newest_record),
      snapshot_id_(new_snapshot_id()) {
  std::ranges::stable_sort(files_, {}, [](const DataFile& file) { return file.layout->serial; });
}

void Append::write_manifests(Deadline deadline) {
  while (files_in_manifests_ < files_.size()) {
    const auto rest = std::span{files_}.subspan(files_in_manifests_);
    const std::span<const DataFile> alike{
        rest.begin(), std::ranges::partition_point(rest, [&](const DataFile& file) {
          return file.layout == rest.front().layout;
        })};
    manifests_.push_back(write_manifest(table_, alike, deadline));
    files_in_manifests_ += alike.size();
  }
}

void Append::commit(const Plan& plan, Deadline deadline) {
  write_manifests(deadline);
  std::vector<std::string> of_refused_try;
  for (int conflicts = 1;; ++conflicts) {
    table_.load(deadline);
    if (table_.metadata().find(snapshot_id_) != nullptr) return report();
    auto changes = plan();
    if (!changes) return;
    if (try_commit(*changes, deadline)) {
      table_.storage().remove(of_refused_try, deadline);
      return report();
    }
    // They are removed only once another try has worked, since this one may have worked unseen.
    std::ranges::move(changes->new_files, std::back_inserter(of_refused_try));
    table_.warehouse().context.on_table_commit({.is_conflict = true});
    wait_after_conflict(table_, conflicts, deadline);
  }
}

bool Append::try_commit(Changes& changes, Deadline deadline) {
  const Metadata& metadata = table_.metadata();
  const Snapshot snapshot{
      snapshot_id_, metadata.current, metadata.last_sequence + 1,
      std::max(wall_time(), metadata.last_updated),
      fmt::format("{}/snap-{}-1-{}.avro", metadata.metadata_folder(), snapshot_id_, random_uuid())};
  std::vector<ManifestFile> manifests;
  if (snapshot.parent) {
    const Snapshot* parent = metadata.find(snapshot.parent);
    auto listed = parent != nullptr ? read_manifest_list(table_, *parent, deadline) : std::nullopt;
    if (!listed) {
      // Another writer may have expired it already.
      table_.load(deadline);
      if (table_.metadata().current != snapshot.parent) return false;
      throw_outage(
          "the manifest list of the current snapshot of table {} is missing; check that this "
          "member sees the same files as the catalog",
          table_.name());
    }
    manifests = std::move(*listed);
    if (auto merged = merge_manifests(table_, snapshot, manifests, deadline))
      changes.new_files.push_back(std::move(*merged));
  }
  for (ManifestFile added : manifests_) {
    added.sequence = added.lowest_sequence = snapshot.sequence;
    added.snapshot_id = snapshot.id;
    manifests.insert(manifests.begin(), std::move(added));
  }
  table_.storage().write(snapshot.manifest_list, encode_manifest_list(snapshot, manifests), false,
                         deadline);
  changes.new_files.push_back(snapshot.manifest_list);

  Json updates =
      Json::array({{{"action", "add-snapshot"},
                    {"snapshot", to_json(snapshot, metadata.schema_id, summary(changes.summary))}},
                   move_main_to(snapshot.id, metadata)});
  if (!changes.properties.empty())
    updates.push_back({{"action", "set-properties"}, {"updates", changes.properties}});
  const Expiry expiry{table_};
  if (!expiry.ids().empty())
    updates.push_back({{"action", "remove-snapshots"}, {"snapshot-ids", expiry.ids()}});
  const Json is_unchanged{{"type", "assert-ref-snapshot-id"},
                          {"ref", "main"},
                          {"snapshot-id", or_null(snapshot.parent)}};
  was_sent_ = true;
  if (!table_.update(Json::array({is_unchanged}), std::move(updates), deadline)) return false;
  // A catalog that loses a commit to a race may answer with the winner's table.
  if (table_.metadata().find(snapshot.id) == nullptr) return false;
  table_.storage().remove(changes.old_files, deadline);
  expiry.remove_files(table_, deadline);
  return true;
}

Properties Append::summary(Properties more) const {
  int64_t rows = 0;
  int64_t bytes = 0;
  for (const DataFile& file : files_) {
    rows += file.summary->rows;
    bytes += file.summary->size;
  }
  const Metadata& metadata = table_.metadata();
  const auto count = [&](const std::string& name, int64_t added) {
    if (added > 0) more["added-" + name] = std::to_string(added);
    const auto before = metadata.summary.find("total-" + name);
    const auto total = !metadata.current                  ? 0
                       : before != metadata.summary.end() ? parse_integer(before->second)
                                                          : std::nullopt;
    if (total) more["total-" + name] = std::to_string(*total + added);
  };
  count("data-files", std::ssize(files_));
  count("records", rows);
  count("files-size", bytes);
  for (const char* unchanged : {"delete-files", "position-deletes", "equality-deletes"})
    count(unchanged, 0);
  more["operation"] = "append";
  return more;
}

void Append::report() const {
  table_.warehouse().context.on_table_commit({false, files_.size(), newest_record_});
}

void Append::abandon(Deadline deadline) const {
  if (was_sent_) return;
  std::vector<std::string> locations;
  std::ranges::transform(files_, std::back_inserter(locations), &DataFile::location);
  std::ranges::transform(manifests_, std::back_inserter(locations), &ManifestFile::location);
  table_.storage().remove(locations, deadline);
}

}  // namespace penstock::iceberg
