#include "base/digest.h"
#include "base/resources.h"
#include "iceberg/errors.h"
#include "iceberg/journal.h"
#include "iceberg/rows.h"
#include "iceberg/writers.h"

namespace penstock::iceberg {
namespace {

Journal::Entry replay_entry(const Item& row) {
  const Message& message = *row.message;
  return {to_string(*message.partition), message.offset, message.offset + 1, replay_key(row)};
}

std::pair<Offset, Offset> offset_range(Batch rows) {
  const auto [lowest, highest] =
      std::ranges::minmax(rows, {}, [](const Item* row) { return row->message->offset; });
  return {lowest->message->offset, highest->message->offset};
}

// Returns whether it has removed any.
bool remove_replayed(const Table& table, std::vector<const Item*>& rows, Deadline deadline) {
  if (rows.empty()) return false;
  const auto key_of = [](const Journal::Entry& entry) {
    return fmt::format("{} {} {}", entry.partition, entry.first, entry.text);
  };
  std::set<std::string> lacking;
  for (const Item* row : rows) lacking.insert(key_of(replay_entry(*row)));
  const auto [first, last] = offset_range(rows);
  Journal::of_replays(table).read(
      first, last + 1, [&](const Journal::Entry& entry) { lacking.erase(key_of(entry)); },
      deadline);
  return std::erase_if(rows, [&](const Item* row) {
           return !lacking.contains(key_of(replay_entry(*row)));
         }) > 0;
}

// For a fixed table the replay has done this, but it cannot know which table a template will give.
void remove_delivered(Table& table, std::vector<const Item*>& rows, Deadline deadline) {
  const auto [first, last] = offset_range(rows);
  std::map<Partition, std::optional<GapList>> gaps;
  for (const Item* row : rows) {
    const Partition& partition = *row->message->partition;
    if (!gaps.contains(partition))
      gaps[partition] = read_gaps(table, partition, first, last, deadline);
  }
  std::erase_if(rows, [&](const Item* row) {
    const auto& list = gaps.at(*row->message->partition);
    return !row->is_lacking && list && list->has_any_of(*row->message, row->part);
  });
}

std::vector<DataFile> write_files(const Table& table, const std::shared_ptr<const Layout>& layout,
                                  Batch rows, Deadline deadline) {
  constexpr size_t row_group_memory = 8 * MiB;
  const std::string folder = "replay-" + random_hex(8);
  std::vector<DataFile> files;
  std::vector<std::unique_ptr<Encoder>> encoders;
  std::map<std::string_view, size_t> by_group;
  for (const Item* row : rows) {
    const auto [place, is_new] = by_group.try_emplace(Rows::group_of(*row), files.size());
    if (is_new) {
      files.push_back(
          Rows::describe_file(layout, *row, data_location(table, folder, *row->message)));
      encoders.push_back(Rows::make_encoder(table, files.back(), row_group_memory, nullptr));
    }
    encoders[place->second]->add(*row);
  }
  run_side_by_side(files.size(), parallel_requests, [&](size_t i) {
    table.storage().write(files[i].location, or_throw(encoders[i]->take(true)), true, deadline);
  });
  return files;
}

class ReplayWriter final : public Writer {
 public:
  ReplayWriter(Target target, SinkContext context)
      : warehouse_(std::move(target), std::move(context)), rows_(warehouse_) {}

  WriteResult write(Batch batch, Deadline deadline) override {
    if (rows_.has_many_tables()) rows_.forget_tables();
    auto admitted = guarded([&] { return rows_.admit(batch, deadline); });
    if (!admitted) return std::unexpected(std::move(admitted.error()));
    std::set<std::string_view> finished;
    for (Rows::OfTable& each : *admitted) {
      if (const auto added = guarded([&] { add(each, deadline); }); !added)
        return progress_before(added.error(), finished, batch);
      finished.insert(each.table->name());
    }
    return Written{.ignored_fields = rows_.ignored_fields()};
  }

 private:
  // The tables that are done stay done, so any number of them gets through within the timeouts.
  [[nodiscard]] WriteResult progress_before(const Failure& failure,
                                            const std::set<std::string_view>& finished,
                                            Batch batch) const {
    if (finished.empty() || failure.verdict == Verdict::fatal) return std::unexpected(failure);
    Written written;
    for (size_t i = 0; i < batch.size(); ++i) {
      if (!finished.contains(warehouse_.target.table_of(*batch[i])))
        written.failed.emplace_back(failure).item = i;
    }
    return written;
  }

  void add(Rows::OfTable& admitted, Deadline deadline) const {
    Table& table = *admitted.table;
    std::vector<const Item*>& rows = admitted.rows;
    const Target& target = warehouse_.target;
    if (target.is_exactly_once) {
      table.load(deadline);
      if (target.is_template) remove_delivered(table, rows, deadline);
      remove_replayed(table, rows, deadline);
    }
    while (!rows.empty()) {
      bool is_overtaken = false;
      Append append{table, write_files(table, admitted.layout, rows, deadline)};
      append.commit(
          [&]() -> std::optional<Changes> {
            Changes changes;
            if (!target.is_exactly_once) return changes;
            // By another replay, or by an earlier try of this one.
            is_overtaken = remove_replayed(table, rows, deadline);
            if (is_overtaken) return std::nullopt;
            std::vector<Journal::Entry> keys;
            keys.reserve(rows.size());
            for (const Item* row : rows) keys.push_back(replay_entry(*row));
            Journal::of_replays(table).add(std::move(keys), changes, deadline);
            return changes;
          },
          deadline);
      if (!is_overtaken) return;
      append.abandon(deadline);
    }
  }

  Warehouse warehouse_;
  Rows rows_;
};

}  // namespace

std::unique_ptr<Writer> make_replay_writer(Target target, SinkContext context) {
  return std::make_unique<ReplayWriter>(std::move(target), std::move(context));
}

}  // namespace penstock::iceberg
