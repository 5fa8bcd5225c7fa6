#pragma once

#include <algorithm>
#include <cstring>
#include <memory>
#include <string_view>
#include <utility>

namespace penstock::parquet {

// Bytes that are appended a few at a time. `std::string` takes two calls into libraries for each.
class ByteBuffer {
 public:
  void append(std::string_view bytes) {
    char* to = extend(bytes.size());
    if (bytes.size() == sizeof(uint64_t)) {
      std::memcpy(to, bytes.data(), sizeof(uint64_t));
    } else {
      std::ranges::copy(bytes, to);
    }
  }
  template <class Value>
  void append_value(Value value) {
    std::memcpy(extend(sizeof value), &value, sizeof value);
  }

  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] std::string_view view() const { return {data_.get(), size_}; }
  // Requires no more than its size.
  void truncate(size_t size) { size_ = size; }

 private:
  char* extend(size_t count) {
    if (size_ + count > capacity_) [[unlikely]]
      grow(count);
    return data_.get() + std::exchange(size_, size_ + count);
  }

  // Out of line, so that the appends are small enough to be inlined.
  [[gnu::noinline]] void grow(size_t count) {
    capacity_ = std::max(2 * capacity_, size_ + count);
    auto larger = std::make_unique_for_overwrite<Bytes>(capacity_);
    std::ranges::copy(view(), larger.get());
    data_ = std::move(larger);
  }

  using Bytes = char[];  // NOLINT(*-avoid-c-arrays): a vector would zero them.
  std::unique_ptr<Bytes> data_;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace penstock::parquet
