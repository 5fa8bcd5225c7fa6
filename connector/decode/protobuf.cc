// Reads Protobuf by libprotobuf's descriptors and its stream. Its DynamicMessage has no bound on
// memory: two bytes of payload can cost it a whole message.

#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>
#include <bit>

#include "decode/protobuf_files.h"
#include "decode/protobuf_known.h"

namespace penstock {
namespace {

namespace pb = google::protobuf;
using FieldType = pb::FieldDescriptor;
using TypeId = LogicalType::Id;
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
  explicit ProtobufReader(ValueBuilder& values) : document_(values.document()), values_(values) {}

  NodeId read_all(const pb::FileDescriptor& file, const Payload& payload) {
    Input indexes{payload.header_rest.value_or(payload.bytes)};
    const pb::Descriptor& type = take_type(file, indexes);
    return read_message(type, payload.bytes.substr(payload.header_rest ? 0 : indexes.position()),
                        0);
  }

  NodeId read_unframed(const pb::Descriptor& type, std::string_view bytes) {
    return read_message(type, bytes, 0);
  }

 private:
  // A field's tag and what follows it. A payload may have them in any order, and more than once.
  struct Occurrence {
    const FieldType* field = nullptr;
    uint64_t number = 0;
    std::string_view bytes;
    bool is_packed = false;
  };

  // A summary of one field's occurrences. A list of them could take twenty times the payload's
  // size.
  struct Occurrences {
    size_t count = 0;
    Occurrence last;
    // The payload from the first occurrence to the last, including other fields between them.
    std::string_view stretch;
  };

  // Message indexes are a count followed by that many positions: first among the file's messages,
  // then among each message's nested ones. A count of 0 means the first message.
  const pb::Descriptor& take_type(const pb::FileDescriptor& file, Input& input) {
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
    if (type->options().map_entry())
      values_.refuse("its message indexes name no message of the schema, but a map's entry");
    return *type;
  }

  NodeId read_message(const pb::Descriptor& type, std::string_view bytes, int depth) {
    const std::string_view name{type.full_name()};
    if (type.field_count() == 0 && type.file()->is_placeholder())
      values_.refuse(fmt::format("the registry lists no reference that defines {}", name));
    if (protobuf::is_wrapper(name)) return read_wrapper(type, bytes, depth);
    const auto logical = find_schema_types(TypeNameSource::protobuf, name);
    if (logical.empty()) return read_object(type, bytes, depth);
    const NodeId object = values_.as_nodes([&] { return read_object(type, bytes, depth); });
    return protobuf::scalar_value(logical.front(), object, values_);
  }

  NodeId read_object(const pb::Descriptor& type, std::string_view bytes, int depth) {
    auto object = values_.open(Kind::object, depth);
    int index = 0;
    for (const Occurrences& found : scan(type, bytes)) {
      const FieldType& field = *type.field(index++);
      values_.enter(field.name());
      values_.add(object, field.name(), [&] { return read_field(field, found, depth + 1); });
    }
    return values_.close(object);
  }

  NodeId read_wrapper(const pb::Descriptor& type, std::string_view bytes, int depth) {
    values_.check_depth(depth);
    int index = 0;
    for (const Occurrences& found : scan(type, bytes)) {
      const FieldType& field = *type.field(index++);
      if (found.count > 0 || type.field_count() == 1) return read_field(field, found, depth + 1);
    }
    return document_.make_null();
  }

  // Returns one entry for each field of the type.
  std::vector<Occurrences> scan(const pb::Descriptor& type, std::string_view bytes) {
    std::vector<Occurrences> all(static_cast<size_t>(type.field_count()));
    std::vector<Occurrences*> chosen(static_cast<size_t>(type.oneof_decl_count()));
    for (Input input{bytes}; !input.is_at_end();) {
      const char* start = bytes.begin() + input.position();
      const uint32_t tag = input.ReadTag();
      const FieldType* field = type.FindFieldByNumber(Wire::GetTagFieldNumber(tag));
      if (field == nullptr) {
        skip(input, tag);
        continue;
      }
      Occurrences& found = all[static_cast<size_t>(field->index())];
      // A member of a oneof replaces the one that came before it.
      if (const pb::OneofDescriptor* oneof = field->containing_oneof()) {
        Occurrences* before = std::exchange(chosen[static_cast<size_t>(oneof->index())], &found);
        if (before != nullptr && before != &found) *before = {};
      }
      found.last = take_occurrence(input, *field, tag);
      found.stretch = {found.count++ == 0 ? start : found.stretch.begin(),
                       bytes.begin() + input.position()};
    }
    return all;
  }

  template <class Visitor>
  void for_each(const Occurrences& found, const Visitor& visitor) {
    if (found.count == 1) visitor(found.last);
    if (found.count <= 1) return;
    const FieldType& field = *found.last.field;
    for (Input input{found.stretch}; !input.is_at_end();) {
      const uint32_t tag = input.ReadTag();
      if (Wire::GetTagFieldNumber(tag) == field.number()) {
        visitor(take_occurrence(input, field, tag));
      } else {
        skip(input, tag);
      }
    }
  }

  void skip(Input& input, uint32_t tag) {
    if (!Wire::SkipField(&input, tag))
      values_.refuse("a tag is not valid, or its field is cut short");
  }

  Occurrence take_occurrence(Input& input, const FieldType& field, uint32_t tag) {
    values_.enter(field.name());
    const Wire::WireType given = Wire::GetTagWireType(tag);
    const bool has_length = given == Wire::WIRETYPE_LENGTH_DELIMITED;
    Occurrence found{.field = &field, .is_packed = has_length && field.is_packable()};
    // The registry prints a group as a field of a message's type.
    const bool is_group = given == Wire::WIRETYPE_START_GROUP && field.message_type() != nullptr;
    if (given != wire_type_of(field) && !found.is_packed && !is_group)
      values_.refuse("its wire type is not the schema's");
    if (is_group) {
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

  NodeId read_field(const FieldType& field, const Occurrences& found, int depth) {
    if (field.is_map()) return read_map(field, found, depth);
    if (field.is_repeated()) return read_list(field, found, depth);
    if (found.count == 0) {
      // Nothing can be left unset in a map's entry.
      const bool may_be_unset =
          field.has_presence() && field.containing_type()->map_key() == nullptr;
      if (field.has_default_value()) return read_default(field);
      return may_be_unset ? document_.make_null() : read_value({.field = &field}, depth);
    }
    if (found.count == 1 || field.message_type() == nullptr) return read_value(found.last, depth);
    // The pieces of a message merge, as if they had been written in one.
    std::string merged;
    for_each(found, [&](const Occurrence& each) { merged += each.bytes; });
    const std::string_view kept = values_.keep(std::exchange(merged, {}));
    return read_message(*field.message_type(), kept, depth);
  }

  NodeId read_list(const FieldType& field, const Occurrences& found, int depth) {
    auto array = values_.open(Kind::array, depth);
    const auto add = [&](const Occurrence& element) {
      values_.add(array, {}, [&] { return read_value(element, depth + 1); });
    };
    for_each(found, [&](const Occurrence& each) {
      if (!each.is_packed) return add(each);
      for (Input input{each.bytes}; !input.is_at_end();)
        add({&field, take(input, wire_type_of(field))});
    });
    return values_.close(array);
  }

  // The pool has checked that an entry is a scalar key and a value.
  NodeId read_map(const FieldType& field, const Occurrences& found, int depth) {
    const pb::Descriptor& entry = *field.message_type();
    auto object = values_.open(Kind::object, depth);
    object.replaces = true;
    for_each(found, [&](const Occurrence& each) {
      const std::vector<Occurrences> pair = scan(entry, each.bytes);
      const NodeId key = read_field(*entry.field(0), pair.front(), depth + 1);
      values_.add(object, document_.text(key),
                  [&] { return read_field(*entry.field(1), pair.back(), depth + 1); });
    });
    return values_.close(object);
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
        return document_.set_type(values_.copied(Kind::number, fmt::to_string(bits)),
                                  {TypeId::uint64});
      case FieldType::TYPE_UINT32:
      case FieldType::TYPE_FIXED32:
        return values_.integer(TypeId::int64, low);
      case FieldType::TYPE_INT32:
      case FieldType::TYPE_SFIXED32:
        return values_.integer(TypeId::int32, static_cast<int32_t>(low));
      case FieldType::TYPE_SINT32:
        return values_.integer(TypeId::int32, Wire::ZigZagDecode32(low));
      case FieldType::TYPE_SINT64:
        return values_.integer(TypeId::int64, Wire::ZigZagDecode64(bits));
      default:
        return values_.integer(TypeId::int64, static_cast<int64_t>(bits));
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
        return values_.integer(TypeId::int32, field.default_value_int32());
      case FieldType::CPPTYPE_INT64:
        return values_.integer(TypeId::int64, field.default_value_int64());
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
  ValueBuilder& values_;
};

class ProtobufSchema final : public Schema {
 public:
  Result<> build(std::span<const SchemaText> texts) {
    const auto file = protobuf::build_files(texts, pool_);
    if (!file) return std::unexpected(file.error());
    file_ = *file;
    return {};
  }

  Result<> build(const SchemaText& file, const std::string& message,
                 const ImportReader& read_import) {
    const auto type = protobuf::build_message(file, message, read_import, pool_);
    if (!type) return std::unexpected(type.error());
    message_ = *type;
    return {};
  }

  RecordResult<NodeId> decode(const Payload& payload, Document& document) const override {
    return ValueBuilder::build(document, "invalid_protobuf", [&](ValueBuilder& values) {
      ProtobufReader reader{values};
      return file_ != nullptr ? reader.read_all(*file_, payload)
                              : reader.read_unframed(*message_, payload.bytes);
    });
  }

 private:
  pb::DescriptorPool pool_;
  // One of these is set: a payload from a registry names its own message.
  const pb::FileDescriptor* file_ = nullptr;
  const pb::Descriptor* message_ = nullptr;
};

}  // namespace

CompiledSchema compile_protobuf_file(const SchemaText& file, const std::string& message,
                                     const ImportReader& read_import) {
  auto schema = std::make_shared<ProtobufSchema>();
  if (const auto built = schema->build(file, message, read_import); !built)
    return fail("{} cannot be used: {}", file.name, built.error());
  return schema;
}

CompiledSchema compile_protobuf(std::span<const SchemaText> texts) {
  auto schema = std::make_shared<ProtobufSchema>();
  if (auto built = schema->build(texts); !built) return std::unexpected(std::move(built.error()));
  return schema;
}

}  // namespace penstock
