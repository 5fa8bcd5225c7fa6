#pragma once

#include <unistd.h>

#include <cstddef>
#include <filesystem>
#include <string>
#include <utility>

#include "base/result.h"

namespace penstock {

// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  [[nodiscard]] int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

// The text of `errno`.
[[nodiscard]] std::string system_error_text();

// Leaves `errno` set if it returns false.
[[nodiscard]] bool write_all(int descriptor, std::string_view data);

// Replaces the content of an existing file in one step, and keeps its permissions.
[[nodiscard]] Result<> replace_file(const std::filesystem::path& path, std::string_view content);

// Refuses a file of more than `limit` bytes.
[[nodiscard]] Result<std::string> read_file(const std::filesystem::path& path, size_t limit);

}  // namespace penstock
