#include "iceberg/avro.h"

#include "base/block_compression.h"
#include "base/digest.h"
#include "iceberg/errors.h"
#include "parquet/thrift.h"

namespace penstock::iceberg {
namespace {

constexpr std::string_view avro_magic = "Obj\x01";
constexpr int64_t sync_marker_size = 16;
constexpr size_t usual_block = 256 * KiB;
constexpr size_t largest_block = 64 * MiB;

}  // namespace

void append_long(std::string& out, int64_t value) { out += parquet::ThriftStruct::encode(value); }

void append_bytes(std::string& out, std::string_view bytes) {
  append_long(out, std::ssize(bytes));
  out += bytes;
}

bool append_optional(std::string& out, bool has_value) {
  append_long(out, has_value ? 1 : 0);
  return has_value;
}

void AvroReader::report_damage() const {
  throw_outage("{} is damaged, or is not an Avro file that Penstock can read", source_);
}

int64_t AvroReader::read_long() {
  uint64_t zigzag = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<uint8_t>(read_fixed(1).front());
    zigzag |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return static_cast<int64_t>(zigzag >> 1) ^ -static_cast<int64_t>(zigzag & 1);
  }
  report_damage();
}

std::string_view AvroReader::read_fixed(int64_t size) {
  if (size < 0 || size > std::ssize(rest_)) report_damage();
  const std::string_view bytes = rest_.substr(0, static_cast<size_t>(size));
  rest_.remove_prefix(bytes.size());
  return bytes;
}

const Json* AvroReader::read_branch(const Json& type) {
  const Json& branch = type.is_array() ? type.at(static_cast<size_t>(read_long())) : type;
  return branch.is_string() && branch.get_ref<const std::string&>() == "null" ? nullptr : &branch;
}

void AvroReader::read_items(const std::function<void()>& read_item) {
  while (const int64_t count = read_long()) {
    if (count < -std::ssize(rest_) || count > std::ssize(rest_)) report_damage();
    // A negative count is followed by the size of the items.
    if (count < 0) read_long();
    for (int64_t i = 0; i < std::abs(count); ++i) read_item();
  }
}

void AvroReader::read_record(const Json& type,
                             const std::function<bool(int64_t, const Json&)>& read_field) {
  for (const Json& field : type.at("fields")) {
    const Json* branch = read_branch(field.at("type"));
    if (branch != nullptr && !read_field(field.value("field-id", int64_t{-1}), *branch))
      skip(*branch);
  }
}

void AvroReader::skip(const Json& type) {
  const Json* branch = read_branch(type);
  if (branch == nullptr) return;
  const auto& name =
      (branch->is_object() ? branch->at("type") : *branch).get_ref<const std::string&>();
  if (name == "int" || name == "long") {
    read_long();
  } else if (name == "bytes" || name == "string") {
    read_bytes();
  } else if (name == "record") {
    for (const Json& field : branch->at("fields")) skip(field.at("type"));
  } else if (name == "array") {
    read_items([this, &items = branch->at("items")] { skip(items); });
  } else {
    read_fixed(name == "boolean"  ? 1
               : name == "float"  ? 4
               : name == "double" ? 8
               : name == "fixed"  ? branch->at("size").get<int64_t>()
                                  : -1);
  }
}

AvroFile::AvroFile(std::string content, std::string source)
    : content_(std::move(content)), source_(std::move(source)) {
  AvroReader in{content_, source_};
  if (in.read_fixed(std::ssize(avro_magic)) != avro_magic) in.report_damage();
  in.read_items([&] {
    const std::string name{in.read_bytes()};
    header_[name] = in.read_bytes();
  });
  header_.try_emplace("avro.codec", "null");
  schema_ = Json::parse(header_["avro.schema"]);
  sync_marker_ = in.read_fixed(sync_marker_size);
  blocks_ = in.rest();
}

std::string AvroFile::decompressed(std::string_view block) const {
  constexpr size_t checksum_size = 4;
  const std::string& codec = header_.at("avro.codec");
  if (codec == "null") return std::string{block};
  auto data = codec == "deflate"     ? from_deflate(block, largest_block)
              : codec == "zstandard" ? from_zstd(block, largest_block)
              : codec == "snappy"
                  ? from_snappy(block.substr(0, block.size() - checksum_size), largest_block)
                  : std::nullopt;
  if (!data) AvroReader{block, source_}.report_damage();
  return std::move(*data);
}

void AvroFile::for_each(const std::function<void(AvroReader&)>& read_record) const {
  for (AvroReader blocks{blocks_, source_}; !blocks.rest().empty();) {
    const int64_t count = blocks.read_long();
    const std::string data = decompressed(blocks.read_bytes());
    if (count > std::ssize(data)) blocks.report_damage();
    AvroReader records{data, source_};
    for (int64_t i = 0; i < count; ++i) read_record(records);
    if (!records.rest().empty() || blocks.read_fixed(sync_marker_size) != sync_marker_)
      blocks.report_damage();
  }
}

AvroFileWriter::AvroFileWriter(AvroHeader header)
    : sync_marker_(random_hex(sync_marker_size / 2)), file_(avro_magic) {
  header["avro.codec"] = "deflate";
  append_long(file_, std::ssize(header));
  for (const auto& [name, value] : header) {
    append_bytes(file_, name);
    append_bytes(file_, value);
  }
  append_long(file_, 0);
  file_ += sync_marker_;
}

std::string& AvroFileWriter::next_record() {
  if (block_.size() >= usual_block) end_block();
  ++records_in_block_;
  return block_;
}

void AvroFileWriter::end_block() {
  append_long(file_, std::exchange(records_in_block_, 0));
  append_bytes(file_, deflated(block_));
  file_ += sync_marker_;
  block_.clear();
}

std::string AvroFileWriter::finish() && {
  if (records_in_block_ > 0) end_block();
  return std::move(file_);
}

Json avro_field(int id, std::string_view name, Json type) {
  return {{"name", name}, {"type", std::move(type)}, {"field-id", id}};
}

Json optional_avro_field(int id, std::string_view name, Json type) {
  Json field = avro_field(id, name, Json::array({"null", std::move(type)}));
  field["default"] = nullptr;
  return field;
}

Json avro_record(std::string_view name, std::vector<Json> fields) {
  return {{"type", "record"}, {"name", name}, {"fields", std::move(fields)}};
}

Json avro_array(int element_id, Json items) {
  return {{"type", "array"}, {"items", std::move(items)}, {"element-id", element_id}};
}

}  // namespace penstock::iceberg
