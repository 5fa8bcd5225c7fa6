#include <array>
#include <bit>

#include "base/text.h"
#include "decode/avro_reader.h"
#include "record/typed_values.h"

namespace penstock {
namespace {

using namespace avro;

static_assert(std::endian::native == std::endian::little);

class AvroReader {
 public:
  AvroReader(const Types& types, avro::Input& input, ValueBuilder& values, Names names)
      : types_(types),
        input_(input),
        document_(values.document()),
        values_(values),
        names_(names) {}

  // Confluent's serializers write a root of bytes without its length.
  NodeId read_framed() {
    const Type& root = types_.table[types_.root];
    if (root.form == Form::bytes) return from_bytes(root, input_.rest());
    const NodeId value = read(types_.root, 0);
    values_.enter("");
    input_.require_end();
    return value;
  }

  NodeId read(size_t position, int depth) {
    const Type& type = types_.table[position];
    switch (type.form) {
      case Form::null:
        return document_.make_null();
      case Form::boolean: {
        const auto byte = input_.take_as<uint8_t>();
        if (byte > 1) values_.refuse("a boolean is neither 0 nor 1");
        return document_.make_boolean(byte == 1);
      }
      case Form::int32:
      case Form::int64:
        return from_integer(type, input_.take_long());
      case Form::float32:
        return values_.real(input_.take_as<float>());
      case Form::float64:
        // Debezium sends some durations in this form.
        if (type.encoding)
          return make_microseconds(document_, fmt::to_string(input_.take_as<double>()));
        return values_.real(input_.take_as<double>());
      case Form::bytes:
        return from_bytes(type, input_.take_bytes());
      case Form::fixed:
        return from_bytes(type, input_.take(type.size));
      case Form::string: {
        const NodeId text = values_.string(input_.take_bytes());
        return type.encoding ? document_.set_type(text, type.logical) : text;
      }
      case Form::enumeration:
        return document_.make(Kind::string,
                              name(type.names[input_.take_index(type.names.size(), "an enum")]));
      case Form::array:
      case Form::map:
        return read_blocks(type, depth);
      case Form::record:
        return type.encoding ? read_scaled_decimal(type, depth) : read_record(type, depth);
      case Form::choice:
        return read(type.children[input_.take_index(type.children.size(), "a union")], depth);
    }
    std::unreachable();
  }

 private:
  NodeId read_record(const Type& type, int depth) {
    auto object = values_.open(Kind::object, depth);
    for (size_t i = 0; i < type.names.size(); ++i) {
      values_.enter(type.names[i]);
      values_.add(object, name(type.names[i]), [&] { return read(type.children[i], depth + 1); });
    }
    return values_.close(object);
  }

  NodeId read_scaled_decimal(const Type& type, int depth) {
    const NodeId object = values_.as_nodes([&] { return read_record(type, depth); });
    const NodeId scale = document_.find(object, "scale");
    const NodeId bytes = document_.find(object, "value");
    if (!document_.is(scale, Kind::number) || !document_.is(bytes, Kind::bytes)) return object;
    return values_.decimal(type.logical, document_.text(bytes),
                           parse_integer(document_.text(scale)).value_or(0));
  }

  NodeId read_blocks(const Type& type, int depth) {
    const bool is_map = type.form == Form::map;
    auto container = values_.open(is_map ? Kind::object : Kind::array, depth);
    while (int64_t count = input_.take_long()) {
      // A negative count is followed by the block's size in bytes, which is not needed here.
      if (count < 0) input_.take_long();
      for (; count != 0; count += count < 0 ? 1 : -1) {
        const std::string_view name = is_map ? values_.checked(input_.take_bytes()) : "";
        values_.add(container, name, [&] { return read(type.children.front(), depth + 1); });
      }
    }
    return values_.close(container);
  }

  NodeId from_integer(const Type& type, int64_t number) {
    if (type.form == Form::int32 && !std::in_range<int32_t>(number))
      values_.refuse("an int has more than 32 bits");
    if (type.encoding) return make_from_count(document_, type.logical, number);
    using enum LogicalType::Id;
    return values_.integer(type.form == Form::int32 ? int32 : int64, number);
  }

  NodeId from_bytes(const Type& type, std::string_view bytes) {
    if (!type.encoding) return document_.make(Kind::bytes, bytes);
    if (type.encoding == TypeEncoding::unscaled_bytes)
      return values_.decimal(type.logical, bytes, type.scale);
    if (type.encoding == TypeEncoding::uuid_bytes) return make_uuid(document_, bytes);
    avro::Input inside{bytes, values_};
    if (type.encoding == TypeEncoding::scaled_bytes) {
      const std::string_view unscaled = inside.take_bytes();
      return values_.decimal(type.logical, unscaled, inside.take_long());
    }
    const auto [months, days, millis] = inside.take_as<std::array<uint32_t, 3>>();
    return make_interval(document_, months, days, millis);
  }

  std::string_view name(const std::string& of_schema) {
    return names_ == Names::copied ? document_.keep(of_schema) : of_schema;
  }

  const Types& types_;
  avro::Input& input_;
  Document& document_;
  ValueBuilder& values_;
  Names names_;
};

class AvroSchema final : public Schema {
 public:
  explicit AvroSchema(Types types) : types_(std::move(types)), row_schema_(row_schema_of(types_)) {}

  RecordResult<NodeId> decode(const Payload& payload, Document& document) const override {
    return ValueBuilder::build(document, "invalid_avro", [&](ValueBuilder& values) {
      avro::Input input{payload.bytes, values};
      return AvroReader{types_, input, values, Names::borrowed}.read_framed();
    });
  }

  [[nodiscard]] std::string_view row_schema() const override { return row_schema_; }

 private:
  Types types_;
  std::string row_schema_;
};

}  // namespace

NodeId avro::read_value(const Types& types, avro::Input& input, ValueBuilder& values, Names names,
                        int depth) {
  const NodeId value = AvroReader{types, input, values, names}.read(types.root, depth);
  values.enter("");
  return value;
}

CompiledSchema compile_avro(std::span<const SchemaText> texts) {
  auto types = read_types(texts);
  if (!types) return std::unexpected(std::move(types.error()));
  return std::make_shared<AvroSchema>(std::move(*types));
}

}  // namespace penstock
