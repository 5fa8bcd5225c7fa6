#include "parquet/row_encoder.h"

#include <cstring>
#include <optional>

#include "parquet/shredder.h"

namespace penstock::parquet {
namespace {

// Columns take at most about half as much memory as the JSON that they come from.
constexpr size_t json_per_column_byte = 2;
// Past this much in the spool, smaller row groups are written. It bounds the work of a stop.
constexpr size_t crowded_spool = 256 * MiB;
constexpr size_t smallest_row_group = 4 * MiB;

// Stands before a row's type marks and its bytes.
struct RowHeader {
  uint32_t marks = 0;
  uint32_t size = 0;
};

// Rows wait in memory or in the spool until a row group is due. So an open file takes no memory for
// its columns.
class SpoolingEncoder : public Encoder {
 public:
  explicit SpoolingEncoder(EncoderOptions options)
      : options_(std::move(options)), spooled_(options_.spool) {}

  void add(const Item& item) override {
    const Cell& row = item.cells[options_.row_cell];
    const std::vector<TypeMark> marks = row.element_types();
    const RowHeader header{static_cast<uint32_t>(marks.size()),
                           static_cast<uint32_t>(row.text().size())};
    rows_.append(reinterpret_cast<const char*>(&header), sizeof header);
    if (!marks.empty())
      rows_.append(reinterpret_cast<const char*>(marks.data()), marks.size() * sizeof(TypeMark));
    rows_ += row.text();
    size_ += row.text().size();
  }

  [[nodiscard]] size_t size() const override { return size_; }
  [[nodiscard]] size_t buffered_bytes() const override { return rows_.size(); }

  SinkResult<std::string> take(bool is_last) override {
    if (is_last || is_row_group_due()) return encode(is_last);
    if (auto moved = spooled_.append(rows_); !moved)
      return std::unexpected(std::move(moved.error()));
    std::string{}.swap(rows_);
    return "";
  }

 protected:
  [[nodiscard]] const std::optional<FileWriter>& writer() const { return writer_; }

 private:
  // It is asked once, for the first row group.
  [[nodiscard]] virtual std::shared_ptr<const Column> fix_schema() = 0;
  virtual void add_row(std::string_view row, std::vector<TypeMark> marks, Document& document,
                       Shredder& shredder, RowGroup& group) = 0;

  [[nodiscard]] bool is_row_group_due() const {
    const size_t waiting = spooled_.size() + rows_.size();
    return waiting >= json_per_column_byte * options_.row_group_memory ||
           (waiting >= smallest_row_group && options_.spool->size() >= crowded_spool);
  }

  SinkResult<std::string> encode(bool is_last) {
    if (!writer_) writer_.emplace(fix_schema(), options_.compression);
    std::string out;
    Shredder shredder{writer_->schema()};
    RowGroup group{shredder.leaves()};
    Document document;
    document.allow_written_depth();
    std::string block;
    for (size_t at = 0; at < spooled_.size(); at += MiB) {
      if (auto read = spooled_.read(at, MiB, block); !read)
        return std::unexpected(std::move(read.error()));
      block.erase(0, shred_rows(block, document, shredder, group, out));
    }
    shred_rows(rows_, document, shredder, group, out);
    spooled_.clear();
    std::string{}.swap(rows_);
    writer_->append_row_group(out, group);
    if (is_last) writer_->append_footer(out);
    return out;
  }

  // Returns the size of the whole rows at the start of `rows`.
  size_t shred_rows(std::string_view rows, Document& document, Shredder& shredder, RowGroup& group,
                    std::string& out) {
    size_t at = 0;
    for (RowHeader header; rows.size() - at >= sizeof header;) {
      std::memcpy(&header, &rows[at], sizeof header);
      const size_t json = at + sizeof header + header.marks * sizeof(TypeMark);
      if (json + header.size > rows.size()) break;
      std::vector<TypeMark> marks(header.marks);
      if (!marks.empty())
        std::memcpy(marks.data(), &rows[at + sizeof header], marks.size() * sizeof(TypeMark));
      add_row(rows.substr(json, header.size), std::move(marks), document, shredder, group);
      // With a little room, so that a row group that is due is not followed by a tiny one.
      if (group.memory() >= options_.row_group_memory * 3 / 2)
        writer_->append_row_group(out, group);
      at = json + header.size;
    }
    return at;
  }

  const EncoderOptions options_;
  // Rows that are not encoded yet. Those in memory follow those in the spool.
  SpoolBuffer spooled_;
  std::string rows_;
  size_t size_ = 0;
  std::optional<FileWriter> writer_;
};

class JsonEncoder final : public SpoolingEncoder {
 public:
  JsonEncoder(EncoderOptions options, std::shared_ptr<const SchemaTracker> tracker)
      : SpoolingEncoder(std::move(options)), tracker_(std::move(tracker)) {}

  [[nodiscard]] bool takes_more() const override {
    return !schema_ || schema_ == tracker_->schema();
  }

 private:
  std::shared_ptr<const Column> fix_schema() override { return schema_ = tracker_->schema(); }

  void add_row(std::string_view row, std::vector<TypeMark> marks, Document& document,
               Shredder& shredder, RowGroup& group) override {
    shredder.add(document, parse_row(document, row, std::move(marks)), group);
  }

  std::shared_ptr<const SchemaTracker> tracker_;
  std::shared_ptr<const Column> schema_;
};

class PackedEncoder final : public SpoolingEncoder {
 public:
  PackedEncoder(EncoderOptions options, PackedFile file)
      : SpoolingEncoder(std::move(options)), file_(std::move(file)) {}

  [[nodiscard]] bool takes_more() const override {
    return !writer() || writer()->summary().size < file_.target_size;
  }

  SinkResult<std::string> take(bool is_last) override {
    auto bytes = SpoolingEncoder::take(is_last);
    if (bytes && is_last) *file_.summary = writer().value().summary();
    return bytes;
  }

 private:
  std::shared_ptr<const Column> fix_schema() override { return file_.schema; }

  void add_row(std::string_view row, std::vector<TypeMark> /*marks*/, Document& /*document*/,
               Shredder& /*shredder*/, RowGroup& group) override {
    group.add_packed(row);
  }

  PackedFile file_;
};

}  // namespace

NodeId parse_row(Document& document, std::string_view json, std::vector<TypeMark> marks) {
  document.clear();
  // This is quicker, but refuses a name that is not UTF-8, which `columns` can make of an escape.
  if (marks.empty()) {
    if (const auto row = document.parse_record(json)) return *row;
    document.clear();
  }
  return document.parse_in_pages(json, std::move(marks)).value();
}

std::unique_ptr<Encoder> make_encoder(EncoderOptions options,
                                      std::shared_ptr<const SchemaTracker> tracker) {
  return std::make_unique<JsonEncoder>(std::move(options), std::move(tracker));
}

std::unique_ptr<Encoder> make_packed_encoder(EncoderOptions options, PackedFile file) {
  return std::make_unique<PackedEncoder>(std::move(options), std::move(file));
}

}  // namespace penstock::parquet
