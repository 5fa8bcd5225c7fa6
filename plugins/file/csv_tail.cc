#include "file/csv_tail.h"

namespace penstock::file {

CsvTail::CsvTail(std::string_view header, int64_t start) : start_(start), place_(start) {
  bool is_quoted = false;
  for (const char c : header) {
    is_quoted ^= c == '"';
    if (c == ',' && !is_quoted) ++commas_per_row_;
  }
}

void CsvTail::read(std::string_view block) {
  const auto may_touch_quote = [](char c) {
    return c == ',' || c == '"' || c == '\n' || c == '\r';
  };
  for (const char c : block) {
    if (!is_quoted_ && !stray_quote_) {
      const bool follows_bom = place_ == 3 && previous_ == '\xBF';
      if (c == '"' && !may_touch_quote(previous_) && !follows_bom) stray_quote_ = place_;
      // After a power cut, what was not yet written can read as zeros.
      if (previous_ == '"' && !may_touch_quote(c) && c != '\0') stray_quote_ = place_ - 1;
    }
    ++place_;
    previous_ = c;
    is_quoted_ ^= c == '"';
    if (c == '\n' && !is_quoted_) {
      start_ = place_;
      later_.reset();
    } else if (later_) {
      ++later_->bytes;
      if (c == ',') ++later_->commas;
    } else if (c == '\n' || c == '\r') {
      later_ = LaterLines{};
    }
  }
}

bool CsvTail::is_torn_row() const {
  return !later_ || (!stray_quote_ && (later_->bytes == 0 || later_->commas < commas_per_row_));
}

}  // namespace penstock::file
