#include "iceberg/column_metrics.h"

#include <fmt/ranges.h>

#include "base/text.h"
#include "iceberg/avro.h"

namespace penstock::iceberg {
namespace {

// Iceberg writes a map with numbers for keys as an array of pairs.
class MetricsMap {
 public:
  void add(int32_t id, int64_t value) { append_long(start_entry(id), value); }
  void add(int32_t id, std::string_view value) { append_bytes(start_entry(id), value); }

  void append_to(std::string& out) const {
    if (!append_optional(out, count_ > 0)) return;
    append_long(out, count_);
    out += entries_;
    append_long(out, 0);
  }

 private:
  std::string& start_entry(int32_t id) {
    ++count_;
    append_long(entries_, id);
    return entries_;
  }

  int64_t count_ = 0;
  std::string entries_;
};

Json map_field(int id, const char* name, int key_id, const char* value_type) {
  const Json pair =
      avro_record(fmt::format("k{}_v{}", key_id, key_id + 1),
                  {avro_field(key_id, "key", "int"), avro_field(key_id + 1, "value", value_type)});
  return optional_avro_field(id, name,
                             {{"type", "array"}, {"logicalType", "map"}, {"items", pair}});
}

std::pair<std::string, std::string> range_of(const Column& column,
                                             std::span<const parquet::Bounds> row_groups) {
  std::vector<std::string> values;
  for (const parquet::Bounds& bounds : row_groups) {
    values.push_back(from_plain(column, bounds.lowest));
    values.push_back(from_plain(column, bounds.highest));
  }
  auto [lowest, highest] =
      std::ranges::minmax(values, std::bind_front(is_below, std::cref(column)));
  return {std::move(lowest), std::move(highest)};
}

}  // namespace

ColumnMetrics::ColumnMetrics(const Layout& layout, const Metadata& metadata) : layout_(layout) {
  const std::string prefix = "write.metadata.metrics.";
  const int64_t most_by_default =
      parse_integer(metadata.property(prefix + "max-inferred-column-defaults")).value_or(100);
  int64_t seen = 0;
  for (size_t i = 0; i < layout.leaves.size(); ++i) {
    const parquet::Leaf& leaf = layout.leaves[i];
    if (leaf.highest.repetition > 0) continue;
    const std::string usual =
        metadata.property(prefix + "default", ++seen > most_by_default ? "none" : "full");
    const std::string mode = to_lower(
        metadata.property(fmt::format("{}column.{}", prefix, fmt::join(leaf.path, ".")), usual));
    // Java orders UUIDs as signed numbers and other readers as bytes, so no bounds suit both.
    if (mode != "none")
      measured_.push_back({i, mode != "counts" && leaf.column->type != Type::uuid});
  }
}

void ColumnMetrics::append(std::string& out, const parquet::FileSummary& file) const {
  MetricsMap sizes;
  MetricsMap values;
  MetricsMap nulls;
  MetricsMap nans;
  MetricsMap lower;
  MetricsMap upper;
  for (const auto& [leaf, has_bounds] : measured_) {
    const Column& column = *layout_.leaves[leaf].column;
    const parquet::ColumnSummary& summary = file.columns.at(leaf);
    sizes.add(column.id, summary.size);
    values.add(column.id, summary.values + summary.nulls);
    nulls.add(column.id, summary.nulls);
    // A row group with a NaN has no bounds.
    if (summary.has_unbounded_values) continue;
    if (column.type == Type::float32 || column.type == Type::float64) nans.add(column.id, 0);
    if (!has_bounds || summary.bounds.empty()) continue;
    const auto [lowest, highest] = range_of(column, summary.bounds);
    lower.add(column.id, lowest);
    upper.add(column.id, highest);
  }
  for (const MetricsMap* map : {&sizes, &values, &nulls, &nans, &lower, &upper})
    map->append_to(out);
}

std::vector<Json> column_metrics_fields() {
  return {map_field(108, "column_sizes", 117, "long"),
          map_field(109, "value_counts", 119, "long"),
          map_field(110, "null_value_counts", 121, "long"),
          map_field(137, "nan_value_counts", 138, "long"),
          map_field(125, "lower_bounds", 126, "bytes"),
          map_field(128, "upper_bounds", 129, "bytes")};
}

}  // namespace penstock::iceberg
