// Reads Protobuf by libprotobuf's descriptors and its stream. Its DynamicMessage has no bound on
// memory: two bytes of payload can cost it a whole message.

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>
#include <bit>
#include <ranges>

#include "decode/protobuf_files.h"
#include "decode/protobuf_known.h"

namespace penstock {
namespace {

namespace pb = google::protobuf;
using FieldType = pb::FieldDescriptor;
using Wire = pb::internal::WireFormatLite;

struct Input : pb::io::CodedInputStream {
  explicit Input(std::string_view of)
      : CodedInputStream(reinterpret_cast<const uint8_t*>(of.begin()), static_cast<int>(of.size())),
        bytes(of) {}

  [[nodiscard]] size_t position() const { return static_cast<size_t>(CurrentPosition()); }
  [[nodiscard]] bool is_at_end() const { return position() == bytes.size(); }

  std::string_view bytes;
};

Wire::WireType wire_type_of(const FieldType& field) {
  return Wire::WireTypeForFieldType(static_cast<Wire::FieldType>(field.type()));
}

class ProtobufReader {
 public:
  explicit ProtobufReader(Document& document)
      : document_(document), values_(document, "invalid_protobuf") {}

  // The payload starts with the way to its type: a count, and so many positions among the file's
  // messages and then each message's own. No positions mean the first message.
  NodeId read_all(const pb::FileDescriptor& file, std::string_view payload) {
    Input input{payload};
    const auto take_index = [&] {
      return Wire::ZigZagDecode64(take(input, Wire::WIRETYPE_VARINT));
    };
    const int64_t count = take_index();
    const pb::Descriptor* type = nullptr;
    for (int64_t i = 0; i == 0 || i < count; ++i) {
      const int64_t index = count > 0 ? take_index() : count;
      if (index < 0 || index >= (i == 0 ? file.message_type_count() : type->nested_type_count()))
        values_.refuse("its message indexes name no message of the schema");
      const int at = static_cast<int>(index);
      type = i == 0 ? file.message_type(at) : type->nested_type(at);
    }
    return read_message(*type, payload.substr(input.position()), 0);
  }

 private:
  // A field's tag and what follows it. A payload may have them in any order, and more than once.
  struct Occurrence {
    const FieldType* field = nullptr;
    uint64_t number = 0;
    std::string_view bytes;
    bool is_packed = false;
  };
  using Occurrences = std::span<const Occurrence>;

  NodeId read_message(const pb::Descriptor& type, std::string_view bytes, int depth) {
    if (type.field_count() == 0 && type.file()->is_placeholder())
      values_.refuse(fmt::format("the registry lists no reference that defines {}",
                                 std::string_view{type.full_name()}));
    const NodeId object = values_.container(Kind::object, depth);
    std::vector<Occurrence> all = scan(type, bytes);
    const auto position = [](const Occurrence& each) { return each.field->index(); };
    if (!std::ranges::is_sorted(all, {}, position)) std::ranges::stable_sort(all, {}, position);
    auto next = all.begin();
    for (int i = 0; i < type.field_count(); ++i) {
      const FieldType& field = *type.field(i);
      const auto first = next;
      while (next != all.end() && next->field == &field) ++next;
      values_.enter(field.name());
      values_.append(object, field.name(), read_field(field, {first, next}, depth + 1));
    }
    return protobuf::plain_value(type.full_name(), object, document_, values_);
  }

  std::vector<Occurrence> scan(const pb::Descriptor& type, std::string_view bytes) {
    std::vector<Occurrence> all;
    all.reserve(std::min(bytes.size() / 2, static_cast<size_t>(type.field_count())));
    for (Input input{bytes}; !input.is_at_end();) {
      const uint32_t tag = input.ReadTag();
      const FieldType* field = type.FindFieldByNumber(Wire::GetTagFieldNumber(tag));
      if (field != nullptr) {
        all.push_back(take_occurrence(input, *field, tag));
      } else if (!Wire::SkipField(&input, tag)) {
        values_.refuse("a tag is not valid, or its field is cut short");
      }
    }
    if (type.oneof_decl_count() > 0) drop_replaced(all, type);
    return all;
  }

  // A member of a oneof replaces all of that oneof that came before it.
  static void drop_replaced(std::vector<Occurrence>& all, const pb::Descriptor& type) {
    std::vector<std::pair<const FieldType*, bool>> last(
        static_cast<size_t>(type.oneof_decl_count()));
    for (Occurrence& each : std::views::reverse(all)) {
      const pb::OneofDescriptor* oneof = each.field->containing_oneof();
      if (oneof == nullptr) continue;
      auto& [member, is_closed] = last[static_cast<size_t>(oneof->index())];
      if (member == nullptr) member = each.field;
      is_closed |= member != each.field;
      if (is_closed) each.field = nullptr;
    }
    std::erase_if(all, [](const Occurrence& each) { return each.field == nullptr; });
  }

  Occurrence take_occurrence(Input& input, const FieldType& field, uint32_t tag) {
    values_.enter(field.name());
    const Wire::WireType given = Wire::GetTagWireType(tag);
    const bool has_length = given == Wire::WIRETYPE_LENGTH_DELIMITED;
    Occurrence found{.field = &field, .is_packed = has_length && field.is_packable()};
    if (given != wire_type_of(field) && !found.is_packed)
      values_.refuse("its wire type is not the schema's");
    if (given == Wire::WIRETYPE_START_GROUP) {
      const size_t start = input.position();
      if (!Wire::SkipField(&input, tag)) values_.refuse("a group does not end");
      found.bytes = input.bytes.substr(
          start, input.position() - start - pb::io::CodedOutputStream::VarintSize32(tag));
    } else if (has_length) {
      const uint64_t size = take(input, Wire::WIRETYPE_VARINT);
      found.bytes = input.bytes.substr(input.position(), size);
      if (found.bytes.size() != size) values_.refuse("it ends too early");
      std::ignore = input.Skip(static_cast<int>(size));
    } else {
      found.number = take(input, given);
    }
    return found;
  }

  uint64_t take(Input& input, Wire::WireType type) {
    uint64_t wide = 0;
    uint32_t narrow = 0;
    const bool is_read = type == Wire::WIRETYPE_VARINT    ? input.ReadVarint64(&wide)
                         : type == Wire::WIRETYPE_FIXED64 ? input.ReadLittleEndian64(&wide)
                                                          : input.ReadLittleEndian32(&narrow);
    if (!is_read) values_.refuse("it ends too early");
    return wide | narrow;
  }

  NodeId read_field(const FieldType& field, Occurrences found, int depth) {
    if (field.is_map()) return read_map(field, found, depth);
    if (field.is_repeated()) return read_list(field, found, depth);
    if (found.empty()) {
      // Nothing can be left unset in a map's entry.
      const bool may_be_unset =
          field.has_presence() && field.containing_type()->map_key() == nullptr;
      if (field.has_default_value()) return read_default(field);
      return may_be_unset ? document_.make_null() : read_value({.field = &field}, depth);
    }
    if (found.size() == 1 || field.message_type() == nullptr)
      return read_value(found.back(), depth);
    // The pieces of a message merge, as if they had been written in one.
    std::string merged;
    for (const Occurrence& each : found) merged += each.bytes;
    const std::string_view kept = document_.keep(std::exchange(merged, {}));
    values_.check_memory();
    return read_message(*field.message_type(), kept, depth);
  }

  NodeId read_list(const FieldType& field, Occurrences found, int depth) {
    const NodeId array = values_.container(Kind::array, depth);
    for (const Occurrence& each : found) {
      if (!each.is_packed) {
        values_.append(array, {}, read_value(each, depth + 1));
        continue;
      }
      for (Input input{each.bytes}; !input.is_at_end();)
        values_.append(array, {},
                       read_value({&field, take(input, wire_type_of(field))}, depth + 1));
    }
    return array;
  }

  NodeId read_map(const FieldType& field, Occurrences found, int depth) {
    const NodeId object = values_.container(Kind::object, depth);
    for (const Occurrence& each : found) {
      const NodeId entry = read_message(*field.message_type(), each.bytes, depth);
      if (!document_.is(entry, Kind::object)) values_.refuse("a map's entry is no pair");
      document_.set(object, document_.text(document_.members(entry).front().value),
                    document_.members(entry).back().value);
    }
    return object;
  }

  NodeId read_value(const Occurrence& found, int depth) {
    const FieldType& field = *found.field;
    const uint64_t bits = found.number;
    const auto low = static_cast<uint32_t>(bits);
    switch (field.type()) {
      case FieldType::TYPE_MESSAGE:
      case FieldType::TYPE_GROUP:
        return read_message(*field.message_type(), found.bytes, depth);
      case FieldType::TYPE_STRING:
        return values_.string(found.bytes);
      case FieldType::TYPE_BYTES:
        return document_.make(Kind::bytes, found.bytes);
      case FieldType::TYPE_BOOL:
        return document_.make_boolean(bits != 0);
      case FieldType::TYPE_DOUBLE:
        return values_.real(std::bit_cast<double>(bits));
      case FieldType::TYPE_FLOAT:
        return values_.real(std::bit_cast<float>(low));
      case FieldType::TYPE_ENUM:
        return read_enum(*field.enum_type(), static_cast<int32_t>(low));
      case FieldType::TYPE_UINT64:
      case FieldType::TYPE_FIXED64:
        return values_.copied(Kind::number, fmt::to_string(bits));
      case FieldType::TYPE_UINT32:
      case FieldType::TYPE_FIXED32:
        return document_.make_number(int64_t{low});
      case FieldType::TYPE_INT32:
      case FieldType::TYPE_SFIXED32:
        return document_.make_number(int64_t{static_cast<int32_t>(low)});
      case FieldType::TYPE_SINT32:
        return document_.make_number(int64_t{Wire::ZigZagDecode32(low)});
      case FieldType::TYPE_SINT64:
        return document_.make_number(int64_t{Wire::ZigZagDecode64(bits)});
      default:
        return document_.make_number(static_cast<int64_t>(bits));
    }
  }

  NodeId read_enum(const pb::EnumDescriptor& type, int32_t number) {
    if (type.full_name() == "google.protobuf.NullValue") return document_.make_null();
    const pb::EnumValueDescriptor* value = type.FindValueByNumber(number);
    if (value == nullptr || type.file()->is_placeholder())
      return document_.make_number(int64_t{number});
    return document_.make(Kind::string, value->name());
  }

  NodeId read_default(const FieldType& field) {
    switch (field.cpp_type()) {
      case FieldType::CPPTYPE_INT32:
        return document_.make_number(int64_t{field.default_value_int32()});
      case FieldType::CPPTYPE_INT64:
        return document_.make_number(int64_t{field.default_value_int64()});
      case FieldType::CPPTYPE_UINT32:
        return read_value({&field, field.default_value_uint32()}, 0);
      case FieldType::CPPTYPE_UINT64:
        return read_value({&field, field.default_value_uint64()}, 0);
      case FieldType::CPPTYPE_DOUBLE:
        return values_.real(field.default_value_double());
      case FieldType::CPPTYPE_FLOAT:
        return values_.real(field.default_value_float());
      case FieldType::CPPTYPE_BOOL:
        return document_.make_boolean(field.default_value_bool());
      case FieldType::CPPTYPE_ENUM:
        return read_enum(*field.enum_type(), field.default_value_enum()->number());
      default:
        return read_value({.field = &field, .bytes = field.default_value_string()}, 0);
    }
  }

  Document& document_;
  ValueBuilder values_;
};

class ProtobufSchema final : public Schema {
 public:
  Result<> build(std::span<const SchemaText> texts) {
    const auto file = protobuf::build_files(texts, pool_);
    if (!file) return std::unexpected(file.error());
    file_ = *file;
    return {};
  }

  RecordResult<NodeId> decode(std::string_view payload, Document& document) const override {
    return ValueBuilder::build([&] { return ProtobufReader{document}.read_all(*file_, payload); });
  }

 private:
  pb::DescriptorPool pool_;
  const pb::FileDescriptor* file_ = nullptr;
};

}  // namespace

CompiledSchema compile_protobuf(std::span<const SchemaText> texts) {
  auto schema = std::make_shared<ProtobufSchema>();
  if (auto built = schema->build(texts); !built) return std::unexpected(std::move(built.error()));
  return schema;
}

}  // namespace penstock
