#pragma once

#include <cstring>

#include "decode/avro_types.h"
#include "decode/value_builder.h"

// Avro's binary encoding. No Avro library serves both toolchains. Only decode/ includes this.
namespace penstock::avro {

// Takes primitive values from the start of its bytes. It refuses through the `ValueBuilder`.
class Input {
 public:
  Input(std::string_view bytes, const ValueBuilder& values) : rest_(bytes), values_(values) {}

  [[nodiscard]] std::string_view rest() const { return rest_; }
  void require_end() const {
    if (!rest_.empty())
      values_.refuse(
          fmt::format("it goes on for {} after the value", count_of(rest_.size(), "byte")));
  }

  std::string_view take(size_t size) {
    if (size > rest_.size()) values_.refuse("it ends too early");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  template <class T>
  T take_as() {
    T value{};
    std::memcpy(&value, &take(sizeof value).front(), sizeof value);
    return value;
  }

  int64_t take_long() {
    uint64_t zigzag = 0;
    for (int shift = 0;; shift += 7) {
      const auto byte = take_as<uint8_t>();
      if (shift == 63 && byte > 1) values_.refuse("a long has more than 64 bits");
      zigzag |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return static_cast<int64_t>((zigzag >> 1) ^ -(zigzag & 1));
    }
  }

  std::string_view take_bytes() {
    const int64_t size = take_long();
    if (size < 0) values_.refuse("a length is negative");
    return take(static_cast<size_t>(size));
  }

  size_t take_index(size_t count, const char* of) {
    const int64_t index = take_long();
    if (index < 0 || std::cmp_greater_equal(index, count))
      values_.refuse(fmt::format("{} of {} has no entry {}", of, count, index));
    return static_cast<size_t>(index);
  }

 private:
  std::string_view rest_;
  const ValueBuilder& values_;
};

// Whether a value's field names and symbols may point into its `Types`.
enum class Names : uint8_t { borrowed, copied };

// Takes one value from `input`. `depth` counts the containers around it.
NodeId read_value(const Types& types, Input& input, ValueBuilder& values,
                  Names names = Names::borrowed, int depth = 0);

}  // namespace penstock::avro
