#include "iceberg/manifests.h"

#include <bit>

#include "base/digest.h"
#include "base/resources.h"
#include "base/text.h"
#include "iceberg/avro.h"
#include "iceberg/column_metrics.h"

// The numbers in this file are the field ids of Iceberg's specification.
namespace penstock::iceberg {
namespace {

constexpr int64_t status_existing = 0;
constexpr int64_t status_added = 1;
constexpr size_t manifests_per_merge = 8;
// A merge then gives up to 8 MiB, which is the size that Iceberg aims for.
constexpr int64_t largest_to_merge = MiB;

Json partition_type(const PartitionSpec& spec) {
  std::vector<Json> fields;
  for (const PartitionSpec::Field& field : spec.fields()) {
    // Readers go by the id, and Avro allows few names.
    const bool is_valid = !field.name.empty() && !is_digit(field.name.front()) &&
                          std::ranges::all_of(field.name, is_name_char);
    fields.push_back(optional_avro_field(field.id,
                                         is_valid ? field.name : fmt::format("_{}", field.id),
                                         avro_type_of(field.type, fmt::format("f{}", field.id))));
  }
  return avro_record("r102", std::move(fields));
}

Json data_file_type(const PartitionSpec& spec) {
  std::vector<Json> fields{
      avro_field(134, "content", "int"),        avro_field(100, "file_path", "string"),
      avro_field(101, "file_format", "string"), avro_field(102, "partition", partition_type(spec)),
      avro_field(103, "record_count", "long"),  avro_field(104, "file_size_in_bytes", "long")};
  std::ranges::move(column_metrics_fields(), std::back_inserter(fields));
  fields.insert(fields.end(), {optional_avro_field(131, "key_metadata", "bytes"),
                               optional_avro_field(132, "split_offsets", avro_array(133, "long")),
                               optional_avro_field(135, "equality_ids", avro_array(136, "int")),
                               optional_avro_field(140, "sort_order_id", "int")});
  return avro_record("r2", std::move(fields));
}

AvroHeader header_for(const Layout& layout) {
  const Json entry =
      avro_record("manifest_entry",
                  {avro_field(0, "status", "int"), optional_avro_field(1, "snapshot_id", "long"),
                   optional_avro_field(3, "sequence_number", "long"),
                   optional_avro_field(4, "file_sequence_number", "long"),
                   avro_field(2, "data_file", data_file_type(layout.spec))});
  return {{"avro.schema", entry.dump()},
          {"schema", layout.schema.dump()},
          {"schema-id", std::to_string(layout.schema_id)},
          {"partition-spec", layout.spec_fields.dump()},
          {"partition-spec-id", std::to_string(layout.spec_id)},
          {"format-version", "2"},
          {"content", "data"}};
}

// A manifest's name starts with this, so the list alone shows which ones can be merged.
std::string mark_of(const AvroHeader& header) {
  return hex(digest("sha256", header.at("avro.schema")).substr(0, 4));
}

void append_data_file(std::string& out, const DataFile& file, const ColumnMetrics& metrics) {
  append_long(out, 0);
  append_bytes(out, file.location);
  append_bytes(out, "PARQUET");
  for (size_t i = 0; const auto& value : file.partition) {
    const Column& type = file.layout->spec.fields()[i++].type;
    append_optional(out, value.has_value());
    if (value) append_avro_value(out, type, *value);
  }
  append_long(out, file.summary->rows);
  append_long(out, file.summary->size);
  metrics.append(out, *file.summary);
  append_optional(out, false);
  append_optional(out, true);
  append_long(out, std::ssize(file.summary->row_group_starts));
  for (const int64_t start : file.summary->row_group_starts) append_long(out, start);
  append_long(out, 0);
  append_optional(out, false);
  append_optional(out, false);
}

void widen(PartitionSummary& summary, const Column& type, const PartitionSummary& more) {
  summary.has_null |= more.has_null;
  summary.has_nan = summary.has_nan == true || more.has_nan == true;
  if (more.lowest && (!summary.lowest || is_below(type, *more.lowest, *summary.lowest)))
    summary.lowest = more.lowest;
  if (more.highest && (!summary.highest || is_below(type, *summary.highest, *more.highest)))
    summary.highest = more.highest;
}

PartitionSummary summary_of(const Column& type, const std::optional<std::string>& value) {
  if (!value) return {.has_null = true};
  if (is_nan(type, *value)) return {.has_nan = true};
  return {.lowest = value, .highest = value};
}

void store(const Table& table, const std::string& mark, AvroFileWriter entries,
           ManifestFile& manifest, Deadline deadline) {
  const std::string content = std::move(entries).finish();
  manifest.location =
      fmt::format("{}/{}-m0.avro", table.metadata().metadata_folder(), random_uuid(mark));
  manifest.size = std::ssize(content);
  table.storage().write(manifest.location, content, false, deadline);
}

// The positions of those to merge. Sizes count as alike within a factor of eight.
std::vector<size_t> choose_to_merge(std::span<const ManifestFile> manifests, const Layout& layout,
                                    const std::string& mark) {
  std::map<uint64_t, std::vector<size_t>> by_level;
  for (size_t i = 0; i < manifests.size(); ++i) {
    const ManifestFile& each = manifests[i];
    if (each.spec_id != layout.spec_id || each.size > largest_to_merge || each.files.deleted > 0 ||
        !each.location.substr(each.location.rfind('/') + 1).starts_with(mark) || !each.partitions ||
        each.partitions->size() != layout.spec.fields().size())
      continue;
    const auto files = static_cast<uint64_t>(each.files.added + each.files.existing);
    by_level[(static_cast<uint64_t>(std::bit_width(files)) - 1) / 3].push_back(i);
  }
  for (auto& [level, positions] : by_level) {
    if (positions.size() >= manifests_per_merge)
      return {positions.end() - manifests_per_merge, positions.end()};
  }
  return {};
}

// An entry that the source has added inherits its numbers, so they are written out now.
void copy_entries(const AvroFile& source, const ManifestFile& listed, AvroFileWriter& entries) {
  const Json& data_file = source.schema().at("fields").back().at("type");
  source.for_each([&](AvroReader& in) {
    std::string& out = entries.next_record();
    in.read_long();
    append_long(out, status_existing);
    for (const int64_t inherited : {listed.snapshot_id, listed.sequence, listed.sequence}) {
      append_optional(out, true);
      append_long(out, in.read_long() == 0 ? inherited : in.read_long());
    }
    const char* start = in.rest().begin();
    in.skip(data_file);
    out.append(start, in.rest().begin());
  });
}

}  // namespace

ManifestFile write_manifest(const Table& table, std::span<const DataFile> files,
                            Deadline deadline) {
  const Layout& layout = *files.front().layout;
  const AvroHeader header = header_for(layout);
  const ColumnMetrics metrics{layout, table.metadata()};
  ManifestFile manifest{.spec_id = layout.spec_id, .files = {.added = std::ssize(files)}};
  auto& summaries = manifest.partitions.emplace(layout.spec.fields().size());
  AvroFileWriter entries{header};
  for (const DataFile& file : files) {
    std::string& out = entries.next_record();
    append_long(out, status_added);
    for (int inherited = 0; inherited < 3; ++inherited) append_optional(out, false);
    append_data_file(out, file, metrics);
    manifest.rows.added += file.summary->rows;
    for (size_t i = 0; i < summaries.size(); ++i) {
      const Column& type = layout.spec.fields()[i].type;
      widen(summaries[i], type, summary_of(type, file.partition[i]));
    }
  }
  store(table, mark_of(header), std::move(entries), manifest, deadline);
  return manifest;
}

std::optional<std::string> merge_manifests(const Table& table, const Snapshot& snapshot,
                                           std::vector<ManifestFile>& manifests,
                                           Deadline deadline) {
  if (table.metadata().property("commit.manifest-merge.enabled") == "false") return std::nullopt;
  const Layout& layout = *table.layout();
  const AvroHeader header = header_for(layout);
  const std::vector<size_t> chosen = choose_to_merge(manifests, layout, mark_of(header));
  if (chosen.empty()) return std::nullopt;
  std::vector<std::optional<std::string>> contents(chosen.size());
  run_side_by_side(chosen.size(), parallel_requests, [&](size_t i) {
    contents[i] = table.storage().read(manifests[chosen[i]].location, deadline);
  });

  ManifestFile merged{.spec_id = layout.spec_id,
                      .sequence = snapshot.sequence,
                      .lowest_sequence = snapshot.sequence,
                      .snapshot_id = snapshot.id};
  auto& summaries = merged.partitions.emplace(layout.spec.fields().size());
  AvroFileWriter entries{header};
  for (size_t i = 0; i < chosen.size(); ++i) {
    const ManifestFile& listed = manifests[chosen[i]];
    // An engine has replaced and removed it by now, so this try will meet a conflict.
    if (!contents[i]) return std::nullopt;
    const AvroFile source{std::move(contents[i]).value_or(""), listed.location};
    if (source.header().at("avro.schema") != header.at("avro.schema")) return std::nullopt;
    copy_entries(source, listed, entries);
    merged.lowest_sequence = std::min(merged.lowest_sequence, listed.lowest_sequence);
    merged.files.existing += listed.files.added + listed.files.existing;
    merged.rows.existing += listed.rows.added + listed.rows.existing;
    for (size_t field = 0; const auto& more : listed.partitions.value_or(summaries)) {
      widen(summaries[field], layout.spec.fields()[field].type, more);
      ++field;
    }
  }
  store(table, mark_of(header), std::move(entries), merged, deadline);
  for (const size_t position : chosen) manifests[position].location.clear();
  manifests[chosen.front()] = merged;
  std::erase_if(manifests, [](const ManifestFile& each) { return each.location.empty(); });
  return merged.location;
}

}  // namespace penstock::iceberg
