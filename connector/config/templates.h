#pragma once

#include <string>

#include "config/value.h"

namespace penstock::config {

// Whether a template has no expression.
[[nodiscard]] inline bool is_fixed(const Value& text_template) {
  return text_template.children.size() == 1;
}

// The text with an x for each expression. For a fixed template, its text.
[[nodiscard]] inline std::string with_sample_data(const Value& text_template) {
  std::string text;
  for (const Value& piece : text_template.children)
    text += piece.key == literal_piece ? piece.text : "x";
  return text;
}

// An expression that a file leaves unsaid.
[[nodiscard]] inline Value implied_expression(const Value& owner, const std::string& text) {
  return {.key = text, .where = owner.where, .state = Value::State::usable, .text = text};
}

}  // namespace penstock::config
