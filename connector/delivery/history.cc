#include "delivery/history.h"

namespace penstock {

bool PartitionHistory::covers(size_t sink, Offset offset, std::string_view part) const {
  const SinkHistory& own = sinks[sink];
  return offset < own.closed_below || own.delivered.contains(offset, part) ||
         own.letters.contains(offset, part) || letters.contains(offset, part);
}

std::vector<size_t> PartitionHistory::sinks_lacking(const DeadLetter& letter) const {
  const std::string_view only = letter.lacking_sink();
  std::vector<size_t> lacking;
  for (size_t sink = 0; sink < sinks_in_plan; ++sink) {
    if ((only.empty() || only == sinks[sink].name) &&
        !covers(sink, letter.message->offset, letter.part))
      lacking.push_back(sink);
  }
  return lacking;
}

std::vector<Gap> PartitionHistory::gaps(size_t sink, Offset first, Offset end) const {
  std::vector<PartSet::Member> members;
  std::ranges::set_union(letters.between(first, end), sinks[sink].letters.between(first, end),
                         std::back_inserter(members));
  std::vector<Gap> found;
  found.reserve(members.size());
  for (auto& [offset, part] : members) found.push_back({offset, offset + 1, std::move(part)});
  return found;
}

size_t PartitionHistory::letter_count() const {
  size_t count = letters.size();
  for (const SinkHistory& sink : sinks) count += sink.letters.size();
  return count;
}

Offset PartitionHistory::end() const {
  Offset last = letters.end();
  for (const SinkHistory& sink : std::span{sinks}.first(sinks_in_plan))
    last = std::max({last, sink.closed_below, sink.maybe_closed_below, sink.delivered.end(),
                     sink.letters.end()});
  return last;
}

void PartitionHistory::add(const DeadLetter& letter) {
  const auto sink = std::ranges::find(sinks, letter.lacking_sink(), &SinkHistory::name);
  const bool is_for_all = letter.lacking_sink().empty() || sink == sinks.end();
  (is_for_all ? letters : sink->letters).add(letter.message->offset, letter.part);
}

void PartitionHistory::erase_below(Offset offset) {
  letters.erase_below(offset);
  for (SinkHistory& sink : sinks) {
    sink.delivered.erase_below(offset);
    sink.letters.erase_below(offset);
    sink.awaited.erase_below(offset);
  }
}

}  // namespace penstock
