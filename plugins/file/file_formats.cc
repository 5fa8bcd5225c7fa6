#include "file/file_formats.h"

#include "parquet/row_encoder.h"

namespace penstock::file {
namespace {

class LineEncoder final : public Encoder {
 public:
  explicit LineEncoder(const Layout& layout) : layout_(layout), buffer_(layout.format.csv_header) {}

  void add(const Item& item) override { layout_.format.append(item, buffer_); }
  [[nodiscard]] size_t size() const override { return taken_ + buffer_.size(); }
  [[nodiscard]] size_t buffered_bytes() const override { return buffer_.size(); }

  SinkResult<std::string> take(bool /*is_last*/) override {
    std::string lines;
    lines.swap(buffer_);
    taken_ += lines.size();
    if (lines.empty() || layout_.compression == Compression::none) return lines;
    std::string compressed;
    append_compressed(compressed, lines, layout_.compression);
    return compressed;
  }

 private:
  const Layout& layout_;
  std::string buffer_;
  size_t taken_ = 0;
};

class LineFiles final : public FileFormat {
 public:
  explicit LineFiles(Layout layout) : layout_(std::move(layout)) {}

  [[nodiscard]] std::string_view group_of(const Item& item) const override {
    return layout_.folder_of(item);
  }
  [[nodiscard]] std::unique_ptr<Encoder> make_encoder() const override {
    return std::make_unique<LineEncoder>(layout_);
  }

 private:
  Layout layout_;
};

class ParquetFiles final : public FileFormat {
 public:
  ParquetFiles(Layout layout, std::shared_ptr<Spool> spool, size_t row_group_memory)
      : layout_(std::move(layout)),
        options_{layout_.format.first_cell, layout_.compression, row_group_memory,
                 std::move(spool)} {}

  [[nodiscard]] std::string_view group_of(const Item& item) const override {
    return layout_.folder_of(item);
  }
  [[nodiscard]] std::unique_ptr<Encoder> make_encoder() const override {
    return parquet::make_encoder(options_, layout_.tracker);
  }
  [[nodiscard]] uint64_t take_ignored_fields() const override {
    return layout_.tracker->take_ignored_fields();
  }

 private:
  Layout layout_;
  parquet::EncoderOptions options_;
};

}  // namespace

std::unique_ptr<FileFormat> make_file_format(const Layout& layout, std::shared_ptr<Spool> spool,
                                             size_t row_group_memory) {
  if (!layout.tracker) return std::make_unique<LineFiles>(layout);
  return std::make_unique<ParquetFiles>(layout, std::move(spool), row_group_memory);
}

}  // namespace penstock::file
