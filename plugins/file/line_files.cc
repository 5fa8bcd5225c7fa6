#include "file/line_files.h"

namespace penstock::file {
namespace {

class LineEncoder final : public Encoder {
 public:
  explicit LineEncoder(const Layout& layout) : layout_(layout), buffer_(layout.format.csv_header) {}

  void add(const Item& item) override { layout_.format.append(item, buffer_); }
  [[nodiscard]] size_t size() const override { return taken_ + buffer_.size(); }
  [[nodiscard]] size_t buffered_bytes() const override { return buffer_.size(); }

  std::string take(bool /*is_last*/) override {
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

}  // namespace

std::unique_ptr<Encoder> LineFiles::make_encoder() const {
  return std::make_unique<LineEncoder>(layout_);
}

}  // namespace penstock::file
