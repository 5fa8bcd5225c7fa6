#include <set>

#include "iceberg/errors.h"
#include "iceberg/rows.h"
#include "iceberg/table_writer.h"
#include "iceberg/writers.h"

namespace penstock::iceberg {
namespace {

// Beyond these, a table that has had no record since takes the whole range for a gap.
constexpr size_t most_remembered_gaps = 10'000;

class TablePublisher final : public SharedPublisher {
 public:
  TablePublisher(Target target, SinkContext context, std::shared_ptr<Spool> spool,
                 size_t row_group_memory)
      : warehouse_(std::move(target), std::move(context)),
        rows_(warehouse_),
        spool_(std::move(spool)),
        row_group_memory_(row_group_memory) {}

  SinkResult<> prepare(Deadline deadline) override {
    return guarded([&] {
      or_throw(spool_->open());
      std::ignore = open_fixed_table(deadline);
    });
  }

  SinkResult<Checkpoints> claim(std::span<const CheckpointUpdate> partitions,
                                Deadline deadline) override {
    return guarded([&] {
      for (const CheckpointUpdate& claim : partitions) {
        for (auto& [table, writer] : writers_) writer.forget(claim.partition);
      }
      Checkpoints claimed;
      if (Table* table = open_fixed_table(deadline))
        claimed = writer_of(*table).claim(partitions, deadline);
      for (const CheckpointUpdate& claim : partitions) {
        const Checkpoint& checkpoint =
            claimed.try_emplace(claim.partition, Checkpoint{++claims_made_, claim.stored.next})
                .first->second;
        owned_[claim.partition] = {checkpoint.next, claim.routing, {checkpoint.next, wall_time()}};
      }
      return claimed;
    });
  }

  [[nodiscard]] std::string how_to_forget(const Partition& partition) const override {
    return iceberg::how_to_forget(warehouse_, warehouse_.target.table, partition);
  }

  SinkResult<Admitted> admit(Batch batch, Deadline deadline) override {
    return guarded([&] {
      admitted_ = rows_.admit(batch, deadline);
      for (const auto& [table, layout, rows] : admitted_)
        writer_of(*table).join(partitions_of(rows), owned_, deadline);
      taken_.clear();
      for (const auto& [table, layout, rows] : admitted_) {
        std::ranges::copy_if(
            rows, std::back_inserter(taken_),
            [&writer = writer_of(*table)](const Item* row) { return writer.take(*row->message); });
      }
      return Admitted{taken_, rows_.ignored_fields()};
    });
  }

  [[nodiscard]] std::string_view group_of(const Item& item) const override {
    return Rows::group_of(item);
  }

  NewFile create(const Item& first) override {
    const Rows::OfTable& own =
        *std::ranges::find(admitted_, number_from<uint64_t>(group_of(first)),
                           [](const Rows::OfTable& each) { return each.layout->serial; });
    Table& table = *own.table;
    TableWriter& writer = writer_of(table);
    DataFile file = Rows::describe_file(own.layout, first, writer.location_for(*first.message));
    auto encoder = Rows::make_encoder(table, file, row_group_memory_, spool_);
    files_.emplace_back(&table, &writer.add_file(std::move(file), spool_));
    return {files_.size() - 1, std::move(encoder)};
  }

  SinkResult<> append(FileId file, std::string_view bytes, Deadline deadline) override {
    return guarded([&] {
      // Credentials that the catalog has handed out may have expired.
      files_.at(file).first->load(deadline, std::chrono::minutes{1});
      files_.at(file).second->append(bytes, deadline);
    });
  }

  SinkResult<> publish(std::span<Advance> advances, Deadline deadline) override {
    return guarded([&] {
      for (auto& [table, writer] : writers_) writer.commit(advances, owned_, deadline);
      for (const Advance& advance : advances) {
        Ownership& owned = owned_.at(advance.partition);
        owned.next = advance.to.next;
        owned.gaps.insert(owned.gaps.end(), advance.gaps.begin(), advance.gaps.end());
        if (owned.gaps.size() <= most_remembered_gaps) continue;
        owned.gaps.clear();
        owned.origin.offset = owned.next;
      }
      discard();
    });
  }

  void discard() override {
    files_.clear();
    for (auto& [table, writer] : writers_) writer.clear();
    if (!rows_.has_many_tables()) return;
    writers_.clear();
    rows_.forget_tables();
  }

 private:
  // Null unless it exists.
  Table* open_fixed_table(Deadline deadline) {
    if (warehouse_.target.is_template) return nullptr;
    Table& table = rows_.table(warehouse_.target.table);
    return rows_.open(table, forever, deadline) ? &table : nullptr;
  }

  TableWriter& writer_of(Table& table) { return writers_.try_emplace(&table, table).first->second; }

  static std::vector<Partition> partitions_of(Batch rows) {
    std::set<Partition> partitions;
    for (const Partition* last = nullptr; const Item* row : rows) {
      if (std::exchange(last, row->message->partition) != row->message->partition)
        partitions.insert(*last);
    }
    return {partitions.begin(), partitions.end()};
  }

  Warehouse warehouse_;
  Rows rows_;
  std::shared_ptr<Spool> spool_;
  size_t row_group_memory_;
  Ownerships owned_;
  // Stands in for the fence where no table has one.
  int64_t claims_made_ = 0;
  std::map<const Table*, TableWriter> writers_;
  std::vector<std::pair<Table*, OutputFile*>> files_;
  // Of the last batch.
  std::vector<Rows::OfTable> admitted_;
  std::vector<const Item*> taken_;
};

}  // namespace

std::unique_ptr<SharedPublisher> make_publisher(Target target, SinkContext context,
                                                std::shared_ptr<Spool> spool,
                                                size_t row_group_memory) {
  return std::make_unique<TablePublisher>(std::move(target), std::move(context), std::move(spool),
                                          row_group_memory);
}

}  // namespace penstock::iceberg
