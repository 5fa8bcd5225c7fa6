#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace penstock::parquet {

inline void append_varint(std::string& out, uint64_t value) {
  for (; value >= 0x80; value >>= 7) out += static_cast<char>(value | 0x80);
  out += static_cast<char>(value);
}

// One struct in Thrift's compact protocol, in which Parquet has its metadata. Fields must be added
// in the order of their ids.
class ThriftStruct {
 public:
  // The types of a list's elements.
  enum class Element : uint8_t { i32 = 5, binary = 8, structure = 12 };

  ThriftStruct& boolean(int id, bool value) { return begin(id, value ? 1 : 2); }
  ThriftStruct& i32(int id, int64_t value) { return begin(id, 5).append(encode(value)); }
  ThriftStruct& i64(int id, int64_t value) { return begin(id, 6).append(encode(value)); }
  ThriftStruct& binary(int id, std::string_view value) {
    return begin(id, 8).append(encode(value));
  }
  ThriftStruct& structure(int id, const ThriftStruct& value) {
    return begin(id, 12).append(value.bytes());
  }
  // `elements` are the encoded elements, one after the other.
  ThriftStruct& list(int id, Element type, size_t count, std::string_view elements) {
    constexpr size_t in_next_bytes = 15;
    begin(id, 9).fields_ +=
        static_cast<char>(std::min(count, in_next_bytes) << 4 | std::to_underlying(type));
    if (count >= in_next_bytes) append_varint(fields_, count);
    return append(elements);
  }

  [[nodiscard]] std::string bytes() const { return fields_ + '\0'; }

  [[nodiscard]] static std::string encode(int64_t number) {
    std::string out;
    append_varint(out, (static_cast<uint64_t>(number) << 1) ^ static_cast<uint64_t>(number >> 63));
    return out;
  }
  [[nodiscard]] static std::string encode(std::string_view text) {
    std::string out;
    append_varint(out, text.size());
    return out += text;
  }

 private:
  // Parquet's ids lie close enough together for the short form.
  ThriftStruct& begin(int id, int type) {
    fields_ += static_cast<char>((id - std::exchange(last_id_, id)) << 4 | type);
    return *this;
  }
  ThriftStruct& append(std::string_view encoded) {
    fields_ += encoded;
    return *this;
  }

  std::string fields_;
  int last_id_ = 0;
};

}  // namespace penstock::parquet
