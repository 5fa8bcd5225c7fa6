#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace penstock::file {

// Finds where the last whole row of a CSV file ends, and whether the tail after it can only be one
// half-written row. A line end within quotes ends no row, so the file must be read forwards.
class CsvTail {
 public:
  // `start` is the place in the file at which a row begins.
  CsvTail(std::string_view header, int64_t start);

  // Call with the rest of the file, in order.
  void read(std::string_view block);

  [[nodiscard]] int64_t start() const { return start_; }
  // False if the tail may hold whole rows, which a stray quote has made to look like one value.
  [[nodiscard]] bool is_torn_row() const;
  // The place of the first quote that neither begins nor ends a value, nor is doubled.
  [[nodiscard]] std::optional<int64_t> stray_quote() const { return stray_quote_; }

 private:
  size_t commas_per_row_ = 0;
  int64_t start_;
  int64_t place_;
  char previous_ = '\n';
  bool is_quoted_ = false;
  std::optional<int64_t> stray_quote_;
  // Counts what follows the tail's first line end.
  struct LaterLines {
    size_t bytes = 0;
    size_t commas = 0;
  };
  std::optional<LaterLines> later_;
};

}  // namespace penstock::file
