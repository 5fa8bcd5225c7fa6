#include "delivery/rerun.h"

#include <algorithm>

namespace penstock {
namespace {

Offset offset_of_item(const Item& item) { return item.message->offset; }
Offset offset_of_rejection(const Rejection& each) { return each.letter.message->offset; }

// The records of which the sink was waiting for a part that the steps have not made again, while
// they have made one that the history covers.
std::map<Offset, const Message*> changed_records(const PartitionHistory& history, size_t sink,
                                                 const ProcessedChunk& chunk) {
  std::map<Offset, const Message*> changed;
  if (chunk.items.empty()) return changed;
  for (const PartSet::Member& awaited :
       history.sinks[sink].awaited.between(offset_of_item(chunk.items.front()), chunk.end)) {
    const Offset offset = awaited.offset;
    const auto items = std::ranges::equal_range(chunk.items, offset, {}, offset_of_item);
    const auto is_it = [&](const Item& item) {
      return item.sink == sink && item.part == awaited.part;
    };
    const auto is_covered = [&](const Item& item) {
      return history.covers(item.sink, offset, item.part);
    };
    const auto rejects_it = [&](const Rejection& each) {
      return is_within(awaited.part, each.letter.part);
    };
    if (!history.covers(sink, offset, awaited.part) && std::ranges::none_of(items, is_it) &&
        std::ranges::any_of(items, is_covered) &&
        std::ranges::none_of(
            std::ranges::equal_range(chunk.rejections, offset, {}, offset_of_rejection),
            rejects_it))
      changed[offset] = items.front().message;
  }
  return changed;
}

Rejection rejection_of(const Message* message, const std::string& sink) {
  return {.letter = {.message = message,
                     .stage = Stage::sink,
                     .component = sink,
                     .error = {"result_changed",
                               "after a reload, the same steps split or routed this record "
                               "otherwise, so the sink may lack some of it. Replay it"}},
          .follows_pass = true};
}

}  // namespace

void leave_out_what_is_durable(const PartitionHistory& history, ProcessedChunk& chunk) {
  std::vector<std::map<Offset, const Message*>> changed;
  changed.reserve(history.sinks_in_plan);
  for (size_t sink = 0; sink < history.sinks_in_plan; ++sink)
    changed.push_back(changed_records(history, sink, chunk));
  std::erase_if(chunk.items, [&](const Item& item) {
    const Offset offset = offset_of_item(item);
    return history.covers(item.sink, offset, item.part) || changed[item.sink].contains(offset);
  });
  std::erase_if(chunk.rejections,
                [&](const Rejection& each) { return history.sinks_lacking(each.letter).empty(); });
  for (size_t sink = 0; sink < changed.size(); ++sink) {
    for (const auto& [offset, message] : changed[sink])
      chunk.rejections.push_back(rejection_of(message, history.sinks[sink].name));
  }
  std::ranges::stable_sort(chunk.rejections, {}, offset_of_rejection);
}

}  // namespace penstock
