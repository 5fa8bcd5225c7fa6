#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <utility>

namespace penstock {

// Counts the bytes that something holds, in itself and in its parent. Thread-safe.
class MemoryAccount {
 public:
  explicit MemoryAccount(std::shared_ptr<MemoryAccount> parent = nullptr)
      : parent_(std::move(parent)) {}

  [[nodiscard]] size_t bytes() const { return bytes_; }

 private:
  friend class MemoryCharge;
  std::shared_ptr<MemoryAccount> parent_;
  std::atomic<size_t> bytes_ = 0;
};

// Stands in an account for as long as it lives, so no path that drops data can forget it.
class MemoryCharge {
 public:
  MemoryCharge() = default;
  MemoryCharge(std::shared_ptr<MemoryAccount> account, size_t bytes)
      : account_(std::move(account)), bytes_(bytes) {
    for (auto* at = account_.get(); at != nullptr; at = at->parent_.get()) at->bytes_ += bytes_;
  }
  MemoryCharge(MemoryCharge&&) noexcept = default;
  MemoryCharge& operator=(MemoryCharge&& other) noexcept {
    account_.swap(other.account_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~MemoryCharge() {
    for (auto* at = account_.get(); at != nullptr; at = at->parent_.get()) at->bytes_ -= bytes_;
  }

  [[nodiscard]] const std::shared_ptr<MemoryAccount>& account() const { return account_; }

 private:
  std::shared_ptr<MemoryAccount> account_;
  size_t bytes_ = 0;
};

}  // namespace penstock
