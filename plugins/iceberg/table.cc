#include "iceberg/table.h"

#include <atomic>
#include <random>
#include <thread>

#include "base/text.h"
#include "iceberg/errors.h"
#include "iceberg/schema.h"
#include "parquet/shredder.h"

namespace penstock::iceberg {
namespace {

// Marks a table whose columns came from the records, so that it goes on widening after a restart.
constexpr std::string_view inferred_property = "penstock.inferred-schema";

const Json* find_by_id(const Json& list, const char* key, int32_t id) {
  for (const Json& each : list) {
    if (each.value(key, 0) == id) return &each;
  }
  return nullptr;
}

}  // namespace

bool Table::load(Deadline deadline, Duration max_age) {
  if (layout_ && Clock::now() < loaded_at_ + max_age) return true;
  auto metadata = warehouse_.catalog.load(name_, deadline);
  if (!metadata && layout_) report_dropped("was dropped or renamed");
  if (!metadata) return false;
  storage_.configure(metadata->storage);
  take(std::move(*metadata));
  loaded_at_ = Clock::now();
  return true;
}

void Table::report_dropped(const char* how) const {
  throw_fatal(
      "table {} {}, and the records that it had are not in a table of that name. To deliver them "
      "again, stop all members and run penstock offsets reset --to earliest; to go on from the "
      "group's commit, start again",
      name_, how);
}

void Table::take(Metadata metadata) {
  if (layout_ && metadata.uuid != metadata_.uuid) report_dropped("was dropped and made again");
  auto layout = read_layout(metadata);
  if (!layout)
    throw_fatal("table {} {}, which Penstock cannot write; use another table", name_,
                layout.error());
  layout_ = std::move(*layout);
  metadata_ = std::move(metadata);
}

Result<std::shared_ptr<const Layout>> Table::read_layout(const Metadata& metadata) const {
  if (metadata.format_version != 2)
    return fail("has format version {} and not 2", metadata.format_version);
  for (const std::string& folder : {metadata.data_folder(), metadata.metadata_folder()}) {
    if (!Storage::supports(folder))
      return fail("lies neither in S3 nor on a disk, but at {}", folder);
  }
  if (metadata.properties.contains("encryption.key-id")) return fail("is encrypted by Iceberg");
  if (layout_ && layout_->schema_id == metadata.schema_id && layout_->spec_id == metadata.spec_id)
    return layout_;

  const Json schemas = Json::parse(metadata.schemas);
  const Json specs = Json::parse(metadata.specs);
  const Json* schema = find_by_id(schemas, "schema-id", metadata.schema_id);
  const Json* spec = find_by_id(specs, "spec-id", metadata.spec_id);
  if (schema == nullptr || spec == nullptr)
    return fail("lacks its current schema or partition spec");
  auto columns = read_schema(*schema, schemas);
  if (!columns) return std::unexpected(std::move(columns.error()));
  static std::atomic<uint64_t> layouts_made = 0;
  auto layout = std::make_shared<Layout>();
  layout->serial = ++layouts_made;
  layout->schema_id = metadata.schema_id;
  layout->spec_id = metadata.spec_id;
  layout->schema = *schema;
  layout->spec_fields = spec->at("fields").is_array() ? spec->at("fields") : Json::array();
  layout->columns = std::make_shared<const Column>(std::move(*columns));
  layout->leaves = parquet::Shredder{*layout->columns}.leaves();
  auto bound = PartitionSpec::read(layout->spec_fields, layout->leaves);
  if (!bound) return std::unexpected(std::move(bound.error()));
  layout->spec = std::move(*bound);
  for (const Json& each : specs) {
    for (const Json& field : each.at("fields")) layout->partition_names.push_back(field.at("name"));
  }
  return layout;
}

Result<> Table::create(const Column& columns, Deadline deadline) {
  auto request = creation_request(warehouse_.target, columns);
  if (!request) return std::unexpected(std::move(request.error()));
  warehouse_.catalog.create(name_, std::move(*request), deadline);
  if (!load(deadline)) throw_outage("the catalog does not show table {} yet", name_);
  warehouse_.context.log.info(R"(sink "{}": table {} is created)", warehouse_.target.sink_name,
                              name_);
  return {};
}

bool Table::update(Json requirements, Json updates, Deadline deadline) {
  requirements.push_back({{"type", "assert-table-uuid"}, {"uuid", metadata_.uuid}});
  auto metadata =
      warehouse_.catalog.update(name_, std::move(requirements), std::move(updates), deadline);
  if (metadata) take(std::move(*metadata));
  return metadata.has_value();
}

parquet::UnknownFields Table::unknown_fields() const {
  const Target& target = warehouse_.target;
  const bool is_inferred = !target.declared && metadata_.property(inferred_property) == "true";
  return target.unknown_fields.value_or(is_inferred ? parquet::UnknownFields::add_columns
                                                    : parquet::UnknownFields::ignore);
}

Compression Table::compression() const {
  const std::string codec = to_lower(metadata_.property("write.parquet.compression-codec"));
  return warehouse_.target.compression.value_or(codec == "uncompressed" ? Compression::none
                                                : codec == "gzip"       ? Compression::gzip
                                                : codec == "snappy"     ? Compression::snappy
                                                                        : Compression::zstd);
}

Result<Json> creation_request(const Target& target, const Column& columns) {
  int32_t last_id = 0;
  Json schema = write_schema(empty_schema(), columns, last_id);
  schema["schema-id"] = 0;
  const auto with_ids = read_schema(schema, Json::array());
  if (!with_ids) return fail("the table {}", with_ids.error());
  auto fields = write_spec(target.partition_by, *with_ids);
  if (!fields) return fields;
  Properties properties = target.properties;
  // Otherwise each commit leaves a copy of all the table's metadata.
  properties.emplace("write.metadata.delete-after-commit.enabled", "true");
  properties["format-version"] = "2";
  if (!target.declared) properties.emplace(inferred_property, "true");
  Json request{{"schema", std::move(schema)},
               {"partition-spec", {{"spec-id", 0}, {"fields", std::move(*fields)}}},
               {"properties", properties}};
  if (!target.location.empty()) request["location"] = target.location;
  return request;
}

void wait_after_conflict(const Table& table, int conflicts, Deadline deadline) {
  constexpr int longest_ms = 2000;
  std::random_device random;
  const Duration wait{
      std::uniform_int_distribution{0, std::min(25 << std::min(conflicts, 8), longest_ms)}(random)};
  if (Clock::now() + wait >= deadline) {
    throw_outage(R"(other writers were first at table {} {} in a row; raise "commit_every")",
                 table.name(), count_of(static_cast<uint64_t>(conflicts), "time"));
  }
  std::this_thread::sleep_for(wait);
}

}  // namespace penstock::iceberg
