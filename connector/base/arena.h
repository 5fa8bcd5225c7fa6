#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

namespace penstock {

// Memory that is handed out piece by piece and freed all at once. Pieces never move.
// Not thread-safe.
class Arena {
 public:
  // The copy's data() is never null, even when it is empty.
  std::string_view copy(std::string_view text) {
    if (text.empty()) return "";
    char* piece = allocate(text.size());
    std::memcpy(piece, &text.front(), text.size());
    return {piece, text.size()};
  }

  template <class T>
    requires std::is_trivially_copyable_v<T> && (alignof(T) <= alignof(void*))
  std::span<const T> copy(std::span<const T> values) {
    if (values.empty()) return {};
    T* piece = reinterpret_cast<T*>(allocate(values.size_bytes()));
    std::memcpy(piece, values.data(), values.size_bytes());
    return {piece, values.size()};
  }

  // Ends the life of every piece.
  void clear() {
    // A document is cleared for each record. One block that would have held this record is likely
    // to hold the next.
    if (capacity_ == 0) return;
    const size_t size = capacity_ <= largest_kept_block ? capacity_ : smallest_block;
    if (blocks_.size() != 1 || size != capacity_) {
      blocks_.clear();
      capacity_ = 0;
      add_block(size);
    }
    free_ = {blocks_.front().get(), capacity_};
  }

  [[nodiscard]] size_t capacity() const { return capacity_; }

 private:
  static constexpr size_t smallest_block = 1024;
  static constexpr size_t largest_kept_block = 4096;

  char* allocate(size_t size) {
    constexpr size_t largest_block = size_t{32} * 1024;
    size = (size + alignof(void*) - 1) & ~(alignof(void*) - 1);
    if (size > free_.size()) {
      const size_t usual = std::clamp(capacity_, smallest_block, largest_block);
      // A large piece gets its own block, so that the rest of the current one is not wasted.
      if (size > usual / 4 && !free_.empty()) return add_block(size).data();
      free_ = add_block(std::max(size, usual));
    }
    char* piece = free_.data();
    free_ = free_.subspan(size);
    return piece;
  }

  std::span<char> add_block(size_t size) {
    capacity_ += size;
    return {blocks_.emplace_back(std::make_unique_for_overwrite<char[]>(size)).get(), size};
  }

  std::vector<std::unique_ptr<char[]>> blocks_;
  std::span<char> free_;
  size_t capacity_ = 0;
};

}  // namespace penstock
