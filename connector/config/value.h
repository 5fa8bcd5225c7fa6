#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "config/problems.h"

namespace penstock::config {

// A setting that has been checked against its option, with the default filled in.
struct Value {
  enum class State : uint8_t {
    missing,  // not in the file, and without a default
    usable,
    unusable  // in the file, but faulty or short of a variable; that has been reported
  };

  // Whether there is something to use. Code that reads settings must get by without.
  explicit operator bool() const { return state == State::usable; }

  // A section's setting. A missing one if there is none.
  [[nodiscard]] const Value& operator[](std::string_view name) const;

  [[nodiscard]] bool is(std::string_view word) const { return text == word; }
  [[nodiscard]] bool flag() const { return number != 0; }
  [[nodiscard]] size_t size() const { return static_cast<size_t>(number); }
  [[nodiscard]] Duration duration() const { return Duration{number}; }
  [[nodiscard]] std::vector<std::string> texts() const;

  std::string key;
  Where where;
  State state = State::missing;
  // Written in the file, as opposed to a default.
  bool given = false;
  // Not given, but an unknown key has been reported as a likely typo of it.
  bool is_misspelt = false;
  // A scalar's text. For data its JSON; for a variant the name of the chosen form.
  std::string text;
  // Milliseconds, bytes, a count, 0 or 1, or the position of a choice. -1 for a word that stands
  // in for a number.
  int64_t number = 0;
  // The line of the file on which a script's text begins.
  int first_line = 0;
  // A section's settings, a list's or map's entries, or a template's pieces.
  std::vector<Value> children;
};

// The keys of a template's pieces.
inline constexpr std::string_view literal_piece = "literal";
inline constexpr std::string_view expression_piece = "expression";

}  // namespace penstock::config
