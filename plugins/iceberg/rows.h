#pragma once

#include <set>

#include "iceberg/manifests.h"
#include "parquet/row_encoder.h"
#include "parquet/shredder.h"

namespace penstock::iceberg {

// Why a row is not for its table. `shredder` has just packed it.
[[nodiscard]] RecordError explain(const parquet::Shredder::Misfit& misfit, Document& document,
                                  const Table& table);
[[nodiscard]] RecordError explain(const parquet::Shredder::Unknown& unknown, const Table& table);

// Turns batches into rows that are ready for their tables' files. It creates and widens the tables
// as the settings allow. Blocking, throws what `guarded` catches, and is used by one thread at a
// time.
class Rows {
 public:
  // The rows of one batch for one table. Each has the message of its item, and as cells the group
  // of its file and the packed row.
  struct OfTable {
    Table* table = nullptr;
    // The table may have another by now.
    std::shared_ptr<const Layout> layout;
    std::vector<const Item*> rows;
  };
  static constexpr size_t packed_cell = 1;

  // `warehouse` must outlive this.
  explicit Rows(Warehouse& warehouse) : warehouse_(warehouse) { document_.allow_written_depth(); }

  // It stays where it is until forget_tables().
  [[nodiscard]] Table& table(std::string_view name);
  // Loads it, or creates it from the declared schema. False if it can only be created from records.
  bool open(Table& table, Duration max_age, Deadline deadline) const;
  // Whether it is time for forget_tables().
  [[nodiscard]] bool has_many_tables() const { return tables_.size() > most_idle_tables; }
  void forget_tables() { tables_.clear(); }

  // Rejects the first item that does not fit. The result is valid until the next call.
  [[nodiscard]] std::vector<OfTable> admit(Batch batch, Deadline deadline);
  // Of the last batch.
  [[nodiscard]] uint64_t ignored_fields() const { return ignored_fields_; }

  [[nodiscard]] static std::string_view group_of(const Item& row) {
    return row.cells.front().text();
  }
  [[nodiscard]] static DataFile describe_file(std::shared_ptr<const Layout> layout,
                                              const Item& first, std::string location);
  [[nodiscard]] static std::unique_ptr<Encoder> make_encoder(const Table& table,
                                                             const DataFile& file,
                                                             size_t row_group_memory,
                                                             std::shared_ptr<Spool> spool);

 private:
  static constexpr size_t most_idle_tables = 256;

  struct Packed {
    size_t position = 0;
    // In `bytes_`: the row, and after it the group.
    size_t start = 0;
    size_t group = 0;
    size_t end = 0;
  };

  NodeId parse(const Item& item);
  [[nodiscard]] Column columns_for(const Layout* layout, Batch batch,
                                   std::span<const size_t> positions);
  void create(Table& table, Batch batch, std::span<const size_t> positions, Deadline deadline);
  void widen(Table& table, Batch batch, std::span<const size_t> positions, Deadline deadline);
  [[nodiscard]] bool pack(const Table& table, Batch batch, std::span<const size_t> positions,
                          bool is_final);
  [[nodiscard]] bool leave_out(const parquet::Shredder::Unknown& unknown, const Table& table,
                               size_t position, bool is_final);

  Warehouse& warehouse_;
  std::map<std::string, Table, std::less<>> tables_;
  Document document_;
  std::set<std::string> reported_ignored_;

  // Of the last batch.
  parquet::ByteBuffer bytes_;
  std::vector<Packed> packed_;
  std::vector<Cell> cells_;
  std::vector<Item> rows_;
  uint64_t ignored_fields_ = 0;
};

}  // namespace penstock::iceberg
