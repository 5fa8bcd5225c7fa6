#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

#include "transform/script_timer.h"

namespace penstock {

// Matches Lua's string patterns. Lua's own matcher cannot be interrupted, and one record can keep
// it backtracking for years; this one gives up once the script is overdue. It owns nothing.
class PatternMatcher {
 public:
  struct Capture {
    size_t start = 0;
    size_t end = 0;
    bool is_open = false;
    // `()`, which captures where it stands.
    bool is_position = false;
  };

  // A leading `^` is the caller's to handle.
  PatternMatcher(std::string_view subject, std::string_view pattern, const ScriptTimer& timer)
      : subject_(subject), pattern_(pattern), timer_(&timer) {}

  // Where a match that begins at `start` ends. Empty if there is none, or on an error.
  std::optional<size_t> match_at(size_t start);

  // Null unless matching had to stop.
  [[nodiscard]] const char* error() const { return error_; }
  [[nodiscard]] size_t capture_count() const { return capture_count_; }
  [[nodiscard]] const Capture& capture(size_t index) const { return captures_[index]; }

 private:
  using End = std::optional<size_t>;

  // `at` is a place in the subject, and `item` one in the pattern.
  End match(size_t at, size_t item);
  End match_nested(size_t at, size_t item);
  End open_capture(size_t at, size_t item);
  End close_capture(size_t at, size_t item);
  End match_repeated(size_t at, size_t item, size_t quantifier);
  // `%b`, `%f` and `%1`. Moves `item` past the escape.
  End match_escape(size_t at, size_t& item);
  End class_end(size_t item);
  [[nodiscard]] bool accepts(size_t item, size_t end, unsigned char c) const;
  [[nodiscard]] bool accepts_at(size_t at, size_t item, size_t end) const;
  [[nodiscard]] char pattern_at(size_t item) const {
    return item < pattern_.size() ? pattern_[item] : '\0';
  }
  End stop(const char* error);

  std::string_view subject_;
  std::string_view pattern_;
  const ScriptTimer* timer_;
  std::array<Capture, 32> captures_;
  size_t capture_count_ = 0;
  int depth_ = 0;
  const char* error_ = nullptr;
};

}  // namespace penstock
