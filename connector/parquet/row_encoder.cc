#include "parquet/row_encoder.h"

#include <cstring>
#include <optional>

#include "parquet/file_writer.h"

namespace penstock::parquet {
namespace {

// Columns take at most about half as much memory as the JSON that they come from.
constexpr size_t json_per_column_byte = 2;
// Past this much in the spool, smaller row groups are written. It bounds the work of a stop.
constexpr size_t crowded_spool = 256 * MiB;
constexpr size_t smallest_row_group = 4 * MiB;

// Stands before a row's type marks and its JSON.
struct RowHeader {
  uint32_t marks = 0;
  uint32_t size = 0;
};

NodeId parse_row(Document& document, std::string_view json, std::vector<TypeMark> marks) {
  // This is quicker, but refuses a name that is not UTF-8, which `columns` can make of an escape.
  if (marks.empty()) {
    if (const auto row = document.parse_record(json)) return *row;
    document.clear();
  }
  return document.parse_in_pages(json, std::move(marks)).value();
}

class RowEncoder final : public Encoder {
 public:
  explicit RowEncoder(const EncoderOptions& options) : options_(options), spooled_(options.spool) {}

  [[nodiscard]] bool takes_more() const override {
    return !schema_ || schema_ == options_.tracker->schema();
  }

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

 private:
  [[nodiscard]] bool is_row_group_due() const {
    const size_t waiting = spooled_.size() + rows_.size();
    return waiting >= json_per_column_byte * options_.row_group_memory ||
           (waiting >= smallest_row_group && options_.spool->size() >= crowded_spool);
  }

  SinkResult<std::string> encode(bool is_last) {
    if (!writer_) {
      schema_ = options_.tracker->schema();
      writer_.emplace(schema_, options_.compression);
    }
    std::string out;
    Shredder shredder{writer_->schema()};
    Document document;
    document.allow_written_depth();
    std::string block;
    for (size_t at = 0; at < spooled_.size(); at += MiB) {
      if (auto read = spooled_.read(at, MiB, block); !read)
        return std::unexpected(std::move(read.error()));
      block.erase(0, shred_rows(block, document, shredder, out));
    }
    shred_rows(rows_, document, shredder, out);
    spooled_.clear();
    std::string{}.swap(rows_);
    writer_->append_row_group(out, shredder);
    if (is_last) writer_->append_footer(out);
    return out;
  }

  // Returns the size of the whole rows at the start of `rows`.
  size_t shred_rows(std::string_view rows, Document& document, Shredder& shredder,
                    std::string& out) {
    size_t at = 0;
    for (RowHeader header; rows.size() - at >= sizeof header;) {
      std::memcpy(&header, &rows[at], sizeof header);
      const size_t json = at + sizeof header + header.marks * sizeof(TypeMark);
      if (json + header.size > rows.size()) break;
      std::vector<TypeMark> marks(header.marks);
      if (!marks.empty())
        std::memcpy(marks.data(), &rows[at + sizeof header], marks.size() * sizeof(TypeMark));
      const std::string_view text = rows.substr(json, header.size);
      document.clear();
      shredder.add(document, parse_row(document, text, std::move(marks)));
      // With a little room, so that a row group that is due is not followed by a tiny one.
      if (shredder.memory() >= options_.row_group_memory * 3 / 2)
        writer_->append_row_group(out, shredder);
      at = json + header.size;
    }
    return at;
  }

  const EncoderOptions& options_;
  // Rows that are not encoded yet. Those in memory follow those in the spool.
  SpoolBuffer spooled_;
  std::string rows_;
  size_t size_ = 0;
  // Both are set by the first row group.
  std::shared_ptr<const Column> schema_;
  std::optional<FileWriter> writer_;
};

}  // namespace

std::unique_ptr<Encoder> make_encoder(const EncoderOptions& options) {
  return std::make_unique<RowEncoder>(options);
}

}  // namespace penstock::parquet
