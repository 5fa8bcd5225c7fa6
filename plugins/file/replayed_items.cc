#include "file/replayed_items.h"

#include <map>
#include <set>

#include "file/file_formats.h"
#include "sink/sink_admin.h"

namespace penstock::file {

ReplayedItems::Additions ReplayedItems::encode_new(const Layout& layout, Batch items,
                                                   int64_t fence) const {
  const Offset first = items.front()->message->offset;
  const Offset last = items.back()->message->offset;
  const auto lines = lists_.lines({}, first, last);
  const std::set<std::string_view> known{lines.begin(), lines.end()};
  Additions additions{.list = {lists_.name_for(first, last, fence)}};
  const auto format = make_file_format(layout);
  // By folder: the file's name and its encoder.
  std::map<std::string_view, std::pair<std::string, std::unique_ptr<Encoder>>> files;
  for (const Item* item : items) {
    const std::string line = fmt::format("{} {}", item->message->offset, replay_key(*item));
    if (known.contains(line)) continue;
    additions.list.content += line + '\n';
    const std::string_view folder = format->group_of(*item);
    auto& [name, encoder] = files[folder];
    if (!encoder) {
      name = layout.file_name(folder, *item->message);
      encoder = format->make_encoder();
    }
    encoder->add(*item);
  }
  // Nothing is in a spool, so nothing can fail.
  for (auto& [folder, file] : files)
    additions.files.push_back({file.first, file.second->take(true).value()});
  return additions;
}

void ReplayedItems::forget_from(Offset offset) const {
  lists_.rewrite_from(offset, [offset](std::string_view line) {
    return std::string{number_in(line, ' ', 0) < offset ? line : ""};
  });
}

}  // namespace penstock::file
