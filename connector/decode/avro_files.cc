// Avro without a registry: plain values, single-object encoding and containers.

#include <map>

#include "base/block_compression.h"
#include "base/text.h"
#include "decode/avro_reader.h"

namespace penstock {
namespace {

constexpr std::string_view container_magic = "Obj\x01";
constexpr std::string_view single_object_magic = "\xC3\x01";

// A container, with its blocks decompressed.
struct Container {
  struct Block {
    int64_t count = 0;
    std::string_view data;
  };

  avro::Types types;
  std::vector<Block> blocks;
};

std::string_view decompressed(std::string_view codec, std::string_view block, size_t& room,
                              ValueBuilder& values) {
  constexpr size_t checksum_size = 4;
  if (codec == "null") return block;
  if (codec != "deflate" && codec != "snappy" && codec != "zstandard") {
    values.refuse(
        fmt::format(R"(its codec is "{}", and Penstock reads deflate, snappy and zstandard)",
                    printable(codec, 40)));
  }
  const auto data = codec == "deflate" ? from_deflate(block, room)
                    : codec == "snappy"
                        ? from_snappy(block.substr(0, block.size() - checksum_size), room)
                        : from_zstd(block, room);
  if (!data)
    values.refuse("a block is damaged, or the blocks decompress to more than " +
                  format_size(max_value_size));
  room -= data->size();
  return values.keep(*data);
}

Container open_container(std::string_view bytes, ValueBuilder& values) {
  constexpr size_t sync_marker_size = 16;
  constexpr size_t largest_schema = MiB;
  constexpr int64_t most_records = 100'000;
  avro::Input input{bytes.substr(container_magic.size()), values};
  std::string_view schema;
  std::string_view codec = "null";
  while (int64_t count = input.take_long()) {
    if (count < 0) input.take_long();
    for (; count != 0; count += count < 0 ? 1 : -1) {
      const std::string_view name = input.take_bytes();
      const std::string_view value = input.take_bytes();
      if (name == "avro.schema") schema = value;
      if (name == "avro.codec") codec = value;
    }
  }
  if (schema.size() > largest_schema)
    values.refuse("its schema has more than " + format_size(largest_schema));
  auto types = avro::read_types(std::array{SchemaText{.text = std::string{schema}}});
  if (!types) values.refuse("its own schema cannot be used: " + types.error());
  Container container{std::move(*types)};
  const std::string_view sync_marker = input.take(sync_marker_size);
  size_t room = max_value_size;
  for (int64_t records = 0; !input.rest().empty();) {
    const int64_t count = input.take_long();
    if (count < 0 || count > most_records - records)
      values.refuse(fmt::format("it has more than {} records", format_count(most_records)));
    records += count;
    const std::string_view block = input.take_bytes();
    if (input.take(sync_marker_size) != sync_marker)
      values.refuse("a block does not end with the sync marker");
    container.blocks.push_back({count, decompressed(codec, block, room, values)});
  }
  return container;
}

RecordResult<NodeId> read_container(std::string_view bytes, Document& document) {
  std::optional<Container> container;
  return ValueBuilder::build(document, "invalid_avro", [&](ValueBuilder& values) {
    if (!container) container = open_container(bytes, values);
    auto records = values.open(Kind::array, 0);
    for (const auto& [count, data] : container->blocks) {
      avro::Input input{data, values};
      for (int64_t i = 0; i < count; ++i)
        values.add(records, {}, [&] {
          return read_value(container->types, input, values, avro::Names::copied, 1);
        });
      input.require_end();
    }
    return values.close(records);
  });
}

RecordResult<NodeId> read_whole(const avro::Types& types, std::string_view bytes,
                                Document& document) {
  return ValueBuilder::build(document, "invalid_avro", [&](ValueBuilder& values) {
    avro::Input input{bytes, values};
    const NodeId value = read_value(types, input, values);
    input.require_end();
    return value;
  });
}

class AvroFiles final : public Schema {
 public:
  explicit AvroFiles(std::vector<avro::Types> schemas) : schemas_(std::move(schemas)) {
    for (const avro::Types& types : schemas_) by_fingerprint_[fingerprint_of(types)] = &types;
    // With several, it would differ from record to record.
    if (schemas_.size() == 1) row_schema_ = row_schema_of(schemas_.front());
  }

  RecordResult<NodeId> decode(const Payload& payload, Document& document) const override {
    if (payload.may_be_container && is_avro_container(payload.bytes))
      return read_container(payload.bytes, document);
    const auto fingerprint = single_object_fingerprint(payload.bytes);
    if (const auto known = fingerprint ? by_fingerprint_.find(*fingerprint) : by_fingerprint_.end();
        known != by_fingerprint_.end())
      return read_whole(*known->second,
                        payload.bytes.substr(single_object_magic.size() + sizeof(uint64_t)),
                        document);
    // A plain value can start with the same two bytes.
    auto node = schemas_.empty()
                    ? refuse("unknown_schema", "it is no container, so it needs a schema file")
                    : read_whole(schemas_.back(), payload.bytes, document);
    if (node || !fingerprint) return node;
    return refuse(
        "unknown_schema",
        fmt::format(
            "it is in single-object encoding, and no schema file has its fingerprint {:016x}",
            *fingerprint));
  }

  [[nodiscard]] std::string_view row_schema() const override { return row_schema_; }

 private:
  std::vector<avro::Types> schemas_;
  std::map<uint64_t, const avro::Types*> by_fingerprint_;
  std::string row_schema_;
};

}  // namespace

bool is_avro_container(std::string_view bytes) { return bytes.starts_with(container_magic); }

std::optional<uint64_t> single_object_fingerprint(std::string_view bytes) {
  uint64_t fingerprint = 0;
  if (!bytes.starts_with(single_object_magic) ||
      bytes.size() < single_object_magic.size() + sizeof fingerprint)
    return std::nullopt;
  std::memcpy(&fingerprint, &bytes[single_object_magic.size()], sizeof fingerprint);
  return fingerprint;
}

CompiledSchema compile_avro_files(std::span<const SchemaText> files) {
  std::vector<avro::Types> schemas;
  for (size_t i = 0; i < files.size(); ++i) {
    auto types = avro::read_types(files.first(i + 1));
    if (!types) return fail("{} is no Avro schema: {}", files[i].name, types.error());
    schemas.push_back(std::move(*types));
  }
  return std::make_shared<AvroFiles>(std::move(schemas));
}

}  // namespace penstock
