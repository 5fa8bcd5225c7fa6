#include "repair/replay_round.h"

#include <algorithm>
#include <set>

namespace penstock {
namespace {

bool is_for(const ReplayItem& replay_item, std::string_view sink) {
  return replay_item.sink.empty() || replay_item.sink == sink;
}

bool concerns(const DeadLetter& letter, const ReplayItem& replay_item) {
  if (!is_within(letter.part, replay_item.part) && !is_within(replay_item.part, letter.part))
    return false;
  return letter.lacking_sink().empty() || is_for(replay_item, letter.lacking_sink());
}

// Whether each sink that both the replay item and `only_sink` allow has all of that part.
bool is_present(const ReplayRecord& replay_record, const ReplayItem& replay_item,
                std::string_view only_sink, std::string_view part, const Plan& plan) {
  for (size_t sink = 0; sink < plan.sinks.size(); ++sink) {
    const std::string& name = plan.delivery.sinks[sink].name;
    const auto& gaps = replay_record.gaps->at(sink);
    if (is_for(replay_item, name) && (only_sink.empty() || only_sink == name) &&
        !(gaps && gaps->has_all_of(replay_record.message(), part)))
      return false;
  }
  return true;
}

bool has_replay_item_for(const std::map<Offset, ReplayRecord>& replay_records,
                         std::string_view sink) {
  return std::ranges::any_of(replay_records, [&](const auto& each) {
    return std::ranges::any_of(each.second.items, [&](const ReplayItem& replay_item) {
      return is_for(replay_item, sink);
    });
  });
}

// The new letter must ask for no more than the old one, since the rest was delivered.
Rejection narrowed(Rejection rejection, const ReplayItem& replay_item) {
  DeadLetter& letter = rejection.letter;
  if (is_within(replay_item.part, letter.part)) letter.part = replay_item.part;
  if (letter.lacking_sink().empty()) letter.only_sink = replay_item.sink;
  return rejection;
}

bool asks_for(const ReplayItem& replay_item, std::string_view sink, std::string_view part) {
  return is_for(replay_item, sink) && is_within(part, replay_item.part);
}

void leave_out_stale_cells(Item& item, const ReplayedRow& row, Arena& storage) {
  std::vector<Cell> cells{item.cells.begin(), item.cells.end()};
  for (const size_t stale : row.remainder.stale_cells) cells.at(stale) = {};
  if (const auto at = row.change.version_cell; at && !row.remainder.version.empty())
    cells.at(*at) = {cells.at(*at).kind(), storage.copy(row.remainder.version)};
  item.cells = storage.copy(std::span<const Cell>{cells});
}

void leave_out_superseded(ReplayRecord& record, ProcessedChunk& processed, const Plan& plan) {
  std::map<std::pair<size_t, std::string_view>, const ReplayedRow*> rows;
  for (const ReplayedRow& row : record.rows) rows[{row.sink, row.part}] = &row;
  std::vector<Item> kept;
  for (Item& item : processed.items) {
    const auto row = rows.find({item.sink, item.part});
    if (row != rows.end()) leave_out_stale_cells(item, *row->second, processed.storage);
    if (row == rows.end() || !row->second->remainder.is_superseded) {
      kept.push_back(item);
      continue;
    }
    for (ReplayItem& replay_item : record.items) {
      if (replay_item.result != nullptr &&
          asks_for(replay_item, plan.sinks[item.sink].name(), item.part))
        replay_item.result = "superseded";
    }
  }
  processed.items = std::move(kept);
}

}  // namespace

Result<> read_gaps(const Plan& plan, ReplayRound& round) {
  for (auto& [partition, replay_records] : round) {
    auto lists = std::make_shared<GapLists>();
    for (const SinkPlan& sink : plan.sinks) {
      lists->emplace_back();
      const OffsetStore* store = sink.sink->offset_store();
      if (store == nullptr || !has_replay_item_for(replay_records, sink.name())) continue;
      auto list = store->read_gaps(plan.sink_context(), partition, replay_records.begin()->first,
                                   replay_records.rbegin()->first, sink.deadline());
      if (!list) return fail(R"(sink "{}": {})", sink.name(), list.error().message);
      lists->back() = std::move(*list);
    }
    const auto none = std::make_shared<GapLists>(plan.sinks.size());
    for (auto& [offset, replay_record] : replay_records)
      replay_record.gaps = replay_record.is_lacking ? none : lists;
  }
  return {};
}

bool ReplayRecord::wants(std::string_view sink, std::string_view part) const {
  return std::ranges::any_of(items,
                             [&](const ReplayItem& each) { return asks_for(each, sink, part); });
}

bool ReplayRecord::has_failed(std::string_view sink, std::string_view part) const {
  return std::ranges::any_of(items, [&](const ReplayItem& each) {
    return asks_for(each, sink, part) && !each.error_type.empty();
  });
}

void ReplayRecord::filter_items(ProcessedChunk& processed, const Plan& plan) {
  for (ReplayItem& replay_item : items)
    replay_item.result =
        is_present(*this, replay_item, "", replay_item.part, plan) ? "present" : "dropped";
  for (Item& item : processed.items) item.is_lacking = is_lacking;
  std::erase_if(processed.items, [&](const Item& item) {
    const auto& own_gaps = gaps->at(item.sink);
    const bool has_it = own_gaps && own_gaps->has_any_of(message(), item.part);
    bool is_wanted = false;
    for (ReplayItem& replay_item : items) {
      if (!is_for(replay_item, plan.delivery.sinks[item.sink].name)) continue;
      if (is_within(item.part, replay_item.part) && !has_it) {
        replay_item.result = "delivered";
        is_wanted = true;
      } else if (is_within(item.part, replay_item.part)) {
        if (replay_item.result != nullptr && replay_item.result == std::string_view{"dropped"})
          replay_item.result = "present";
      } else if (is_within(replay_item.part, item.part) &&
                 !(own_gaps && own_gaps->has_all_of(message(), replay_item.part))) {
        // The steps no longer split the record in this way, and this item includes parts that were
        // delivered.
        replay_item.result = nullptr;
      }
    }
    return !is_wanted;
  });
  leave_out_superseded(*this, processed, plan);
  for (const Rejection& rejection : std::exchange(processed.rejections, {})) {
    std::set<std::pair<std::string, std::string>> scopes;
    for (const ReplayItem& replay_item : items) {
      if (!concerns(rejection.letter, replay_item)) continue;
      Rejection renewed = narrowed(rejection, replay_item);
      const DeadLetter& letter = renewed.letter;
      if (!is_present(*this, replay_item, letter.lacking_sink(), letter.part, plan) &&
          scopes.emplace(letter.part, letter.only_sink).second)
        processed.rejections.push_back(std::move(renewed));
    }
  }
}

void ReplayRecord::note_failure(const DeadLetter& letter) {
  for (ReplayItem& replay_item : items) {
    if (!concerns(letter, replay_item)) continue;
    replay_item.result = "failed";
    replay_item.error_type = letter.error.type;
  }
}

void ReplayRecord::add_events(const ReplayRun& run, std::vector<ReplayEvent>& events) const {
  for (const ReplayItem& replay_item : items) {
    if (replay_item.result != nullptr)
      events.push_back(replayed_event(run, replay_item, message().timestamp));
  }
}

}  // namespace penstock
