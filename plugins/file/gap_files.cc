#include "file/gap_files.h"

namespace penstock::file {
namespace {

std::string to_line(const Gap& gap) {
  return fmt::format("{} {} {}", gap.first, gap.end, gap.part);
}

Gap to_gap(std::string_view line) {
  return {number_in(line, ' ', 0), number_in(line, ' ', 1),
          std::string{line.substr(line.rfind(' ') + 1)}};
}

}  // namespace

std::string GapFiles::to_text(std::span<const Gap> gaps) {
  std::string text;
  for (const Gap& gap : gaps) text.append(to_line(gap)).append("\n");
  return text;
}

std::string GapFiles::name_for(std::span<const Gap> gaps, int64_t fence) const {
  return lists_.name_for(gaps.front().first, gaps.back().end - 1, fence);
}

GapFiles::Move GapFiles::move(const std::optional<State>& before, const Checkpoint& to) {
  // A Penstock release that stores no gaps writes its states without the origin. The stored gaps
  // may then be incomplete, so a new origin starts here.
  const bool goes_on = before && before->gaps_origin;
  GapsOrigin origin = goes_on ? *before->gaps_origin : GapsOrigin{to.next, wall_time()};
  origin.offset = std::min(origin.offset, to.next);
  Move move{{to, {}, origin}};
  if (goes_on && before->checkpoint.next < to.next)
    move.skipped.push_back({before->checkpoint.next, to.next});
  return move;
}

void GapFiles::forget_from(const Checkpoint& moved_to) const {
  const auto cut = [offset = moved_to.next](std::string_view line) {
    Gap gap = to_gap(line);
    gap.end = std::min(gap.end, offset);
    return gap.first < offset ? to_line(gap) : "";
  };
  lists_.rewrite_from(moved_to.next, cut, moved_to.fence);
}

std::optional<GapList> GapFiles::read(const std::optional<State>& state, Offset first,
                                      Offset last) const {
  if (!state || !state->gaps_origin) return std::nullopt;
  std::vector<Gap> gaps;
  for (const std::string& line : lists_.lines(*state, first, last)) gaps.push_back(to_gap(line));
  return GapList{*state->gaps_origin, std::move(gaps)};
}

}  // namespace penstock::file
