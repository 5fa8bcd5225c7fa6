#include "iceberg/manifest_list.h"

#include "base/digest.h"
#include "iceberg/avro.h"
#include "iceberg/errors.h"

// The numbers in this file are the field ids of Iceberg's specification.
namespace penstock::iceberg {
namespace {

struct NumberField {
  int id = 0;
  const char* name = "";
  const char* type = "";
  int64_t* value = nullptr;
};

// In the order in which they are written. The counts come last.
std::array<NumberField, 12> numbers_of(ManifestFile& file) {
  return {{{501, "manifest_length", "long", &file.size},
           {502, "partition_spec_id", "int", &file.spec_id},
           {517, "content", "int", &file.content},
           {515, "sequence_number", "long", &file.sequence},
           {516, "min_sequence_number", "long", &file.lowest_sequence},
           {503, "added_snapshot_id", "long", &file.snapshot_id},
           {504, "added_files_count", "int", &file.files.added},
           {505, "existing_files_count", "int", &file.files.existing},
           {506, "deleted_files_count", "int", &file.files.deleted},
           {512, "added_rows_count", "long", &file.rows.added},
           {513, "existing_rows_count", "long", &file.rows.existing},
           {514, "deleted_rows_count", "long", &file.rows.deleted}}};
}

std::string list_schema() {
  std::vector<Json> fields{avro_field(500, "manifest_path", "string")};
  for (ManifestFile any; const NumberField& each : numbers_of(any))
    fields.push_back(avro_field(each.id, each.name, each.type));
  fields.push_back(optional_avro_field(
      507, "partitions",
      avro_array(508, avro_record("r508", {avro_field(509, "contains_null", "boolean"),
                                           optional_avro_field(518, "contains_nan", "boolean"),
                                           optional_avro_field(510, "lower_bound", "bytes"),
                                           optional_avro_field(511, "upper_bound", "bytes")}))));
  fields.push_back(optional_avro_field(519, "key_metadata", "bytes"));
  return avro_record("manifest_file", std::move(fields)).dump();
}

PartitionSummary read_summary(AvroReader& in, const Json& type) {
  PartitionSummary summary;
  in.read_record(type, [&](int64_t id, const Json& /*type*/) {
    if (id == 509) summary.has_null = in.read_fixed(1).front() != 0;
    if (id == 518) summary.has_nan = in.read_fixed(1).front() != 0;
    if (id == 510) summary.lowest = in.read_bytes();
    if (id == 511) summary.highest = in.read_bytes();
    return id == 509 || id == 518 || id == 510 || id == 511;
  });
  return summary;
}

ManifestFile read_manifest_file(AvroReader& in, const Json& schema) {
  ManifestFile file{.files = {-1, -1, -1}, .rows = {-1, -1, -1}};
  const auto numbers = numbers_of(file);
  in.read_record(schema, [&](int64_t id, const Json& type) {
    if (const auto* number = std::ranges::find(numbers, id, &NumberField::id);
        number != numbers.end()) {
      *number->value = in.read_long();
    } else if (id == 500) {
      file.location = in.read_bytes();
    } else if (id == 519) {
      file.key_metadata = in.read_bytes();
    } else if (id == 507) {
      auto& summaries = file.partitions.emplace();
      in.read_items([&] { summaries.push_back(read_summary(in, type.at("items"))); });
    } else {
      return false;
    }
    return true;
  });
  if (file.location.empty()) in.report_damage();
  return file;
}

void append_optional_bytes(std::string& out, const std::optional<std::string>& bytes) {
  append_optional(out, bytes.has_value());
  if (bytes) append_bytes(out, *bytes);
}

}  // namespace

std::optional<std::vector<ManifestFile>> read_manifest_list(const Table& table,
                                                            const Snapshot& snapshot,
                                                            Deadline deadline) {
  const auto report_old = [&] {
    throw_fatal("table {} still has manifests from format version 1; let an engine rewrite them",
                table.name());
  };
  if (snapshot.manifest_list.empty()) report_old();
  auto content = table.storage().read(snapshot.manifest_list, deadline);
  if (!content) return std::nullopt;
  const AvroFile list{std::move(*content), snapshot.manifest_list};
  std::vector<ManifestFile> manifests;
  list.for_each([&](AvroReader& in) {
    const ManifestFile& file = manifests.emplace_back(read_manifest_file(in, list.schema()));
    // Version 1 could leave the counts out, and readers skip a manifest whose counts are 0.
    for (const auto& [added, existing, deleted] : {file.files, file.rows}) {
      if (std::min({added, existing, deleted}) < 0) report_old();
    }
  });
  return manifests;
}

std::string encode_manifest_list(const Snapshot& snapshot,
                                 std::span<const ManifestFile> manifests) {
  static const std::string schema = list_schema();
  AvroFileWriter list{
      {{"avro.schema", schema},
       {"format-version", "2"},
       {"snapshot-id", std::to_string(snapshot.id)},
       {"parent-snapshot-id", snapshot.parent ? std::to_string(*snapshot.parent) : "null"},
       {"sequence-number", std::to_string(snapshot.sequence)}}};
  for (ManifestFile file : manifests) {
    std::string& out = list.next_record();
    append_bytes(out, file.location);
    for (const NumberField& each : numbers_of(file)) append_long(out, *each.value);
    append_optional(out, file.partitions.has_value());
    if (file.partitions) {
      if (!file.partitions->empty()) append_long(out, std::ssize(*file.partitions));
      for (const PartitionSummary& summary : *file.partitions) {
        out += static_cast<char>(summary.has_null);
        if (append_optional(out, summary.has_nan.has_value()))
          out += static_cast<char>(summary.has_nan == true);
        append_optional_bytes(out, summary.lowest);
        append_optional_bytes(out, summary.highest);
      }
      append_long(out, 0);
    }
    append_optional_bytes(out, file.key_metadata);
  }
  return std::move(list).finish();
}

std::string random_uuid(std::string_view start) {
  std::string uuid = random_hex(16).replace(0, start.size(), start);
  uuid[12] = '4';
  uuid[16] = '8';
  for (const size_t dash : {20U, 16U, 12U, 8U}) uuid.insert(dash, "-");
  return uuid;
}

}  // namespace penstock::iceberg
