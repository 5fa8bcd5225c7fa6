#pragma once

#include "file/layout.h"
#include "staging/encoder.h"

namespace penstock::file {

// Write-once files with a line for each item: JSON Lines, text or CSV, perhaps compressed.
class LineFiles final : public FileFormat {
 public:
  explicit LineFiles(Layout layout) : layout_(std::move(layout)) {}

  [[nodiscard]] std::string_view group_of(const Item& item) const override {
    return layout_.folder_of(item);
  }
  // The encoder refers to this object.
  [[nodiscard]] std::unique_ptr<Encoder> make_encoder() const override;

 private:
  Layout layout_;
};

}  // namespace penstock::file
