#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "base/result.h"

namespace penstock {

// What a look at one part of a live system has shown.
class Findings {
 public:
  enum class Level : uint8_t {
    ok,
    warning,  // it will work now, and may bite later
    failure,  // it will not work
  };
  struct Finding {
    Level level = Level::ok;
    std::string message;
  };

  template <class... Args>
  void ok(fmt::format_string<Args...> format, Args&&... args) {
    all_.push_back({Level::ok, fmt::format(format, std::forward<Args>(args)...)});
  }
  template <class... Args>
  void warn(fmt::format_string<Args...> format, Args&&... args) {
    all_.push_back({Level::warning, fmt::format(format, std::forward<Args>(args)...)});
  }
  template <class... Args>
  void fail(fmt::format_string<Args...> format, Args&&... args) {
    all_.push_back({Level::failure, fmt::format(format, std::forward<Args>(args)...)});
  }

  [[nodiscard]] const std::vector<Finding>& all() const { return all_; }
  [[nodiscard]] size_t count(Level level) const {
    return static_cast<size_t>(std::ranges::count(all_, level, &Finding::level));
  }

 private:
  std::vector<Finding> all_;
};

}  // namespace penstock
