#include "iceberg/partitioning.h"

#include <set>

#include "base/text.h"
#include "base/units.h"
#include "iceberg/avro.h"
#include "iceberg/schema.h"
#include "parquet/packed_row.h"

namespace penstock::iceberg {
namespace {

constexpr int32_t first_partition_id = 1000;
// Each value is stored in the manifests, and twice in the list that every query reads.
constexpr size_t longest_partition_value = 1024;

// Not inside a list or a map.
const Column* find_column(const Column& structure, std::string_view path) {
  if (structure.type != Type::structure) return nullptr;
  if (const size_t whole = structure.search(path); whole < structure.children.size())
    return &structure.children[whole];
  const size_t dot = path.find('.');
  const size_t outer = structure.search(path.substr(0, dot));
  return outer < structure.children.size()
             ? find_column(structure.children[outer], path.substr(dot + 1))
             : nullptr;
}

}  // namespace

Result<PartitionTerm> PartitionTerm::parse(std::string_view text) {
  text = trim(text);
  const size_t open = text.find('(');
  if (open == std::string_view::npos && !text.empty() && !text.contains(')'))
    return PartitionTerm{.column = std::string{text}};
  if (open != std::string_view::npos && text.ends_with(')')) {
    std::string name = to_lower(trim(text.substr(0, open)));
    // Spark's SQL also has days(), and the like.
    if (name.ends_with('s')) name.pop_back();
    auto arguments = split(text.substr(open + 1, text.size() - open - 2), ',');
    if (arguments.size() == 2) {
      // Trino's has the column first.
      if (!parse_integer(trim(arguments.front()))) std::ranges::reverse(arguments);
      name += fmt::format("[{}]", trim(arguments.front()));
    }
    const auto transform = Transform::parse(name);
    if (transform && !arguments.empty() && arguments.size() <= 2 && !trim(arguments.back()).empty())
      return PartitionTerm{*transform, std::string{trim(arguments.back())}};
  }
  return fail(
      R"x("{}" is no way to partition; write a column, or year(COLUMN), month, day, hour, )x"
      R"x("bucket(16, COLUMN)" or "truncate(4, COLUMN)". Inside [ ], the last two need the quotes)x",
      text);
}

Result<Json> write_spec(std::span<const PartitionTerm> terms, const Column& schema) {
  Json fields = Json::array();
  std::set<std::string> names;
  std::set<int32_t> by_time;
  for (const auto& [transform, column] : terms) {
    const Column* source = find_column(schema, column);
    if (source == nullptr)
      return fail(
          R"("partition_by" names "{}", but there is no such column outside lists and maps)",
          column);
    if (!transform.result_type(*source)) {
      return fail(R"("partition_by" cannot apply {} to "{}", whose type is {})", transform.text(),
                  column, type_name(*source));
    }
    std::string name = column;
    if (transform.kind != Transform::Kind::identity) {
      name += '_' + transform.text().substr(0, transform.text().find('['));
      while (find_column(schema, name) != nullptr) name += '_';
    }
    const bool is_by_time =
        transform.kind >= Transform::Kind::year && transform.kind <= Transform::Kind::hour;
    if (!names.insert(name).second || (is_by_time && !by_time.insert(source->id).second))
      return fail(R"("partition_by" has "{}" twice in the same way; keep one)", column);
    fields.push_back({{"source-id", source->id},
                      {"field-id", first_partition_id + std::ssize(fields)},
                      {"name", name},
                      {"transform", transform.text()}});
  }
  return fields;
}

Result<PartitionSpec> PartitionSpec::read(const Json& fields,
                                          std::span<const parquet::Leaf> leaves) {
  PartitionSpec spec;
  for (const Json& field : fields) {
    const std::string name = field.at("name");
    const std::string text = field.at("transform");
    const auto transform = Transform::parse(text);
    if (!transform)
      return fail(R"(has the partition field "{}" with the unknown transform {})", name, text);
    const auto leaf = std::ranges::find(leaves, field.at("source-id").get<int32_t>(),
                                        [](const parquet::Leaf& each) { return each.column->id; });
    std::optional<Column> type;
    if (leaf != leaves.end() && leaf->highest.repetition == 0) {
      type = transform->result_type(*leaf->column);
    } else if (transform->kind == Transform::Kind::always_null) {
      type = Column{.type = Type::int32};
    }
    if (!type) {
      return fail(R"(has the partition field "{}", whose column is missing or cannot take {})",
                  name, text);
    }
    spec.fields_.push_back({field.at("field-id"), name, *transform, std::move(*type),
                            static_cast<size_t>(leaf - leaves.begin())});
  }
  return spec;
}

RecordResult<> PartitionSpec::append_key(std::string_view row,
                                         std::span<const parquet::Leaf> leaves,
                                         std::string& key) const {
  for (const Field& field : fields_) {
    std::optional<std::string> value;
    parquet::unpack(row, leaves,
                    [&](size_t leaf, parquet::Levels, std::optional<std::string_view> plain) {
                      if (leaf != field.leaf || !plain) return;
                      const Column& source = *leaves[leaf].column;
                      value = field.transform.apply(source, from_plain(source, *plain));
                    });
    if (!append_optional(key, value.has_value())) continue;
    const size_t longest = field.type.type == Type::decimal ? decimal_size(field.type.precision)
                                                            : longest_partition_value;
    if (value->size() > longest) {
      return refuse("type_mismatch",
                    fmt::format(R"(the value of the partition field "{}" has more than {} bytes; )"
                                "shorten it in a step, or partition by bucket or truncate",
                                field.name, longest));
    }
    append_bytes(key, *value);
  }
  return {};
}

PartitionValues PartitionSpec::values_of(std::string_view key) const {
  const std::string source = "a partition key";
  AvroReader in{key, source};
  PartitionValues values(fields_.size());
  for (auto& value : values) {
    if (in.read_long() != 0) value = in.read_bytes();
  }
  return values;
}

}  // namespace penstock::iceberg
