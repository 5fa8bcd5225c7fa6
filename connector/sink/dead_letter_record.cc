#include "sink/dead_letter_record.h"

#include <algorithm>

#include "base/units.h"

namespace penstock {

DeadLetterRecord::DeadLetterRecord(const DeadLetter& letter, const Sender& sender)
    : own_headers_(dead_letter_headers(letter, sender, wall_time())),
      key_(letter.message->key),
      value_(letter.message->value) {
  std::ranges::copy_if(letter.message->headers, std::back_inserter(headers_),
                       [](const Header& header) { return !header.name.starts_with("dlq."); });
  original_headers_ = headers_.size();
  for (const auto& [name, text] : own_headers_) headers_.push_back({name, text});
}

bool DeadLetterRecord::shrink() {
  if (!std::exchange(is_truncated_, true)) {
    headers_.push_back({"dlq.truncated", "true"});
    for (NullableBytes* bytes : {&key_, &value_}) {
      if (*bytes) *bytes = (*bytes)->substr(0, KiB);
    }
    return true;
  }
  headers_.erase(headers_.begin(), headers_.begin() + static_cast<ptrdiff_t>(original_headers_));
  return std::exchange(original_headers_, 0) > 0;
}

}  // namespace penstock
