#include "transform/pattern.h"

#include <cctype>

#include "base/text.h"

namespace penstock {
namespace {

// Whether `%letter` accepts `c`.
bool in_named_class(char letter, unsigned char c) {
  constexpr std::string_view letters = "acdglpsuwx";
  constexpr std::array<int (*)(int), letters.size()> tests{
      isalpha, iscntrl, isdigit, isgraph, islower, ispunct, isspace, isupper, isalnum, isxdigit};
  const bool negated = letter >= 'A' && letter <= 'Z';
  const size_t which = letters.find(negated ? static_cast<char>(letter - 'A' + 'a') : letter);
  if (which == std::string_view::npos) return static_cast<unsigned char>(letter) == c;
  return (tests[which](c) != 0) != negated;
}

// `set` is what stands between the brackets.
bool in_set(std::string_view set, unsigned char c) {
  const bool negated = set.starts_with('^');
  for (size_t i = negated ? 1 : 0; i < set.size(); ++i) {
    const auto low = static_cast<unsigned char>(set[i]);
    bool found = low == c;
    if (low == '%') {
      found = in_named_class(++i < set.size() ? set[i] : ']', c);
    } else if (i + 2 < set.size() && set[i + 1] == '-') {
      i += 2;
      found = low <= c && c <= static_cast<unsigned char>(set[i]);
    }
    if (found) return !negated;
  }
  return negated;
}

}  // namespace

std::optional<size_t> PatternMatcher::match_at(size_t start) {
  capture_count_ = 0;
  return match_nested(start, 0);
}

PatternMatcher::End PatternMatcher::stop(const char* error) {
  if (error_ == nullptr) error_ = error;
  return std::nullopt;
}

PatternMatcher::End PatternMatcher::match_nested(size_t at, size_t item) {
  constexpr int deepest = 200;
  if (error_ != nullptr || timer_->overdue()) return stop("");
  if (depth_ >= deepest) return stop("the pattern is too complex");
  ++depth_;
  const End end = match(at, item);
  --depth_;
  return error_ == nullptr ? end : std::nullopt;
}

PatternMatcher::End PatternMatcher::match(size_t at, size_t item) {
  while (item < pattern_.size()) {
    const char c = pattern_[item];
    const char following = pattern_at(item + 1);
    if (c == '(') return open_capture(at, item + 1);
    if (c == ')') return close_capture(at, item + 1);
    if (c == '$' && item + 1 == pattern_.size()) return at == subject_.size() ? End{at} : End{};
    if (c == '%' && (following == 'b' || following == 'f' || is_digit(following))) {
      const End end = match_escape(at, item);
      if (!end) return end;
      at = *end;
      continue;
    }
    const End end = class_end(item);
    if (!end) return end;
    const bool accepted = accepts_at(at, item, *end);
    const char quantifier = pattern_at(*end);
    if (quantifier == '?' || quantifier == '*' || quantifier == '-') {
      if (accepted) return match_repeated(at, item, *end);
      item = *end + 1;
      continue;
    }
    if (!accepted) return std::nullopt;
    if (quantifier == '+') return match_repeated(at + 1, item, *end);
    ++at;
    item = *end;
  }
  return at;
}

PatternMatcher::End PatternMatcher::match_repeated(size_t at, size_t item, size_t quantifier) {
  const size_t rest = quantifier + 1;
  if (pattern_[quantifier] == '-') {
    for (;; ++at) {
      const End end = match_nested(at, rest);
      if (end || error_ != nullptr || !accepts_at(at, item, quantifier)) return end;
    }
  }
  const size_t farthest = pattern_[quantifier] == '?' ? at + 1 : subject_.size();
  size_t taken = at;
  while (taken < farthest && accepts_at(taken, item, quantifier)) ++taken;
  for (;; --taken) {
    const End end = match_nested(taken, rest);
    if (end || error_ != nullptr || taken == at) return end;
  }
}

PatternMatcher::End PatternMatcher::open_capture(size_t at, size_t item) {
  if (capture_count_ == captures_.size()) return stop("the pattern has too many captures");
  const bool is_position = pattern_at(item) == ')';
  captures_[capture_count_++] = {at, at, !is_position, is_position};
  const End end = match_nested(at, is_position ? item + 1 : item);
  if (!end) --capture_count_;
  return end;
}

PatternMatcher::End PatternMatcher::close_capture(size_t at, size_t item) {
  for (size_t i = capture_count_; i-- > 0;) {
    Capture& capture = captures_[i];
    if (!capture.is_open) continue;
    capture.end = at;
    capture.is_open = false;
    const End end = match_nested(at, item);
    capture.is_open = !end;
    return end;
  }
  return stop("the pattern has a ) without a (");
}

PatternMatcher::End PatternMatcher::match_escape(size_t at, size_t& item) {
  const char kind = pattern_[item + 1];
  item += 2;
  if (kind == 'b') {
    if (item + 2 > pattern_.size()) return stop("%b needs two characters after it");
    const char opener = pattern_[item++];
    const char closer = pattern_[item++];
    if (!subject_.substr(at).starts_with(opener)) return std::nullopt;
    for (size_t depth = 1; ++at < subject_.size();) {
      if (subject_[at] == closer && --depth == 0) return at + 1;
      if (subject_[at] == opener && opener != closer) ++depth;
    }
    return std::nullopt;
  }
  if (kind == 'f') {
    const End end = pattern_at(item) == '[' ? class_end(item) : stop("%f needs a [set] after it");
    if (!end) return end;
    const auto in_frontier = [&, set = item](size_t place) {
      return accepts(set, *end,
                     place < subject_.size() ? static_cast<unsigned char>(subject_[place]) : 0);
    };
    item = *end;
    return !in_frontier(at - 1) && in_frontier(at) ? End{at} : End{};
  }
  const auto index = static_cast<size_t>(kind - '1');
  if (index >= capture_count_ || captures_[index].is_open) {
    return stop("the pattern refers to a capture that it has not made");
  }
  const Capture& capture = captures_[index];
  const auto text = subject_.substr(capture.start, capture.end - capture.start);
  return !capture.is_position && subject_.substr(at).starts_with(text) ? End{at + text.size()}
                                                                       : End{};
}

PatternMatcher::End PatternMatcher::class_end(size_t item) {
  if (pattern_[item] == '%') {
    return item + 1 < pattern_.size() ? End{item + 2} : stop("the pattern ends with %");
  }
  if (pattern_[item] != '[') return item + 1;
  // The first character of a set is a literal, even if it is a ].
  const size_t first = item + (pattern_at(item + 1) == '^' ? 2 : 1);
  for (size_t i = first; i < pattern_.size(); i += pattern_[i] == '%' ? 2U : 1U) {
    if (pattern_[i] == ']' && i > first) return i + 1;
  }
  return stop("the pattern has a [ without a ]");
}

bool PatternMatcher::accepts(size_t item, size_t end, unsigned char c) const {
  const char first = pattern_[item];
  if (first == '%') return in_named_class(pattern_[item + 1], c);
  if (first == '[') return in_set(pattern_.substr(item + 1, end - item - 2), c);
  return first == '.' || static_cast<unsigned char>(first) == c;
}

bool PatternMatcher::accepts_at(size_t at, size_t item, size_t end) const {
  return at < subject_.size() && accepts(item, end, static_cast<unsigned char>(subject_[at]));
}

}  // namespace penstock
