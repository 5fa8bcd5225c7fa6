#include "restore/archive_lines.h"

#include "base/text.h"
#include "record/document.h"

namespace penstock {

Result<bool> ArchiveLines::fill(size_t block_size) {
  constexpr size_t step = 64 * KiB;
  for (const size_t before = text_.size();;) {
    if (const auto done = decompressor_.decompress(unread_, step, text_); !done)
      return fail("{} is damaged: {}", archive_.describe(file_.name), done.error());
    if (text_.size() > before) return true;
    if (!unread_.empty()) continue;
    if (position_ == file_.size) {
      if (decompressor_.is_whole()) return false;
      return fail("{} is damaged: its end is missing", archive_.describe(file_.name));
    }
    auto block =
        archive_.read(file_, position_, std::min<uint64_t>(block_size, file_.size - position_));
    if (!block) return std::unexpected(block.error());
    unread_ = block_ = std::move(*block);
    position_ += block_.size();
  }
}

Result<std::optional<std::string_view>> ArchiveLines::next(size_t block_size) {
  for (size_t searched = line_start_;;) {
    size_t end = text_.find('\n', searched);
    if (end == std::string::npos) {
      text_.erase(0, std::exchange(line_start_, 0));
      searched = end = text_.size();
      // No sink writes a longer one.
      if (text_.size() > max_value_size + KiB)
        return fail("{} is followed by a line of more than {}", where(),
                    format_size(max_value_size));
      const auto has_more = fill(block_size);
      if (!has_more) return std::unexpected(has_more.error());
      if (*has_more) continue;
      if (text_.empty()) return std::nullopt;
    }
    const std::string_view line =
        trim(without_bom(std::string_view{text_}.substr(line_start_, end - line_start_)));
    searched = line_start_ = std::min(end + 1, text_.size());
    ++number_;
    if (!line.empty()) return line;
  }
}

}  // namespace penstock
