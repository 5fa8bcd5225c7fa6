#include "parquet/column_chunk.h"

#include <array>
#include <bit>
#include <optional>

#include "base/text.h"
#include "base/units.h"
#include "parquet/run_length.h"
#include "parquet/statistics.h"
#include "parquet/values.h"

namespace penstock::parquet {
namespace {

// The numbers in this file are those of parquet.thrift.
constexpr int plain_encoding = 0;
constexpr int run_length_encoding = 3;
constexpr int dictionary_encoding = 8;
constexpr int data_page = 0;
constexpr int dictionary_page = 2;
// In the order of `Compression`.
constexpr std::array codecs{0, 2, 6, 1};

constexpr size_t page_size = MiB;
constexpr size_t levels_per_page = 128 * KiB;
constexpr size_t largest_dictionary = MiB;

struct Dictionary {
  // In the plain encoding.
  std::string plain;
  size_t size = 0;
  std::vector<uint32_t> indexes;
};

// Most values with a dictionary are numbers and short words, for which the library's hash is slow.
size_t quick_hash(std::string_view value) {
  if (value.size() > sizeof(uint64_t)) return std::hash<std::string_view>{}(value);
  uint64_t word = 0;
  if (value.size() == sizeof word) {
    std::memcpy(&word, value.data(), sizeof word);
  } else {
    for (const char c : value) word = word << 8 | static_cast<uint8_t>(c);
  }
  return ((word ^ (word >> 32)) * 0x9E3779B97F4A7C15) >> 32;
}

// Empty if too few values repeat. Then the compression finds more in the plain values.
std::optional<Dictionary> dictionary_of(const ColumnBuffer& buffer) {
  constexpr size_t first_look = 4096;
  const size_t most_entries = std::min(buffer.values() / 4, largest_dictionary / sizeof(uint32_t));
  if (most_entries == 0) return std::nullopt;
  Dictionary dictionary;
  std::vector<std::string_view> entries;
  // Open addressing. A slot has the entry's index plus one.
  std::vector<uint32_t> slots(std::bit_ceil(2 * most_entries + 2));
  for (std::string_view rest = buffer.plain(); !rest.empty();) {
    const char* start = rest.begin();
    const std::string_view value = buffer.next_value(rest);
    size_t slot = quick_hash(value) & (slots.size() - 1);
    while (slots[slot] != 0 && !is_same_text(entries[slots[slot] - 1], value))
      slot = (slot + 1) & (slots.size() - 1);
    if (slots[slot] == 0) {
      entries.push_back(value);
      slots[slot] = static_cast<uint32_t>(entries.size());
      dictionary.plain.append(start, rest.begin());
      const bool all_differ =
          entries.size() == first_look && dictionary.indexes.size() < first_look;
      if (all_differ || entries.size() > most_entries ||
          dictionary.plain.size() > largest_dictionary)
        return std::nullopt;
    }
    dictionary.indexes.push_back(slots[slot] - 1);
  }
  dictionary.size = entries.size();
  return dictionary;
}

class ChunkWriter {
 public:
  ChunkWriter(std::string& out, const Leaf& leaf, const ColumnBuffer& buffer,
              Compression compression)
      : out_(out),
        leaf_(leaf),
        buffer_(buffer),
        compression_(compression),
        physical_(physical_type(*leaf.column)),
        dictionary_(physical_ == Physical::boolean ? std::nullopt : dictionary_of(buffer)),
        page_start_(buffer.plain().begin()),
        rest_(buffer.plain()) {}

  ColumnChunk write(int64_t position) {
    const size_t start = out_.size();
    if (dictionary_) {
      add_page(
          dictionary_page, 7,
          ThriftStruct{}.i32(1, static_cast<int64_t>(dictionary_->size)).i32(2, plain_encoding),
          dictionary_->plain);
    }
    const int64_t data_position = position + static_cast<int64_t>(out_.size() - start);
    add_data_pages();

    std::string encodings =
        ThriftStruct::encode(plain_encoding) + ThriftStruct::encode(run_length_encoding);
    if (dictionary_) encodings += ThriftStruct::encode(dictionary_encoding);
    std::string path;
    for (const std::string_view name : leaf_.path) path += ThriftStruct::encode(name);
    ThriftStruct metadata;
    metadata.i32(1, std::to_underlying(physical_))
        .list(2, ThriftStruct::Element::i32, encodings.size(), encodings)
        .list(3, ThriftStruct::Element::binary, leaf_.path.size(), path)
        .i32(4, codecs.at(std::to_underlying(compression_)))
        .i64(5, levels_written_)
        .i64(6, uncompressed_size_)
        .i64(7, static_cast<int64_t>(out_.size() - start))
        .i64(9, data_position);
    if (dictionary_) metadata.i64(11, position);
    auto bounds =
        bounds_of(*leaf_.column, buffer_, dictionary_ ? dictionary_->plain : buffer_.plain());
    const int64_t nulls = levels_written_ - static_cast<int64_t>(buffer_.values());
    metadata.structure(12, statistics_of(bounds, nulls));
    return {ThriftStruct{}.i64(2, 0).structure(3, metadata), uncompressed_size_, nulls,
            std::move(bounds)};
  }

 private:
  void add_data_pages() {
    for (const auto& [count, levels] : buffer_.runs()) {
      const bool has_value = levels.definition == leaf_.highest.definition;
      for (size_t left = count; left > 0;) {
        // Some readers need a page to start with a row.
        if (levels.repetition == 0 && is_page_full()) add_data_page();
        // So a page may pass its size by a few values.
        constexpr size_t most_at_once = 16;
        const size_t taken = std::min(left, most_at_once);
        left -= taken;
        if (leaf_.highest.repetition > 0)
          repetitions_.insert(repetitions_.end(), taken, levels.repetition);
        definitions_.insert(definitions_.end(), taken, levels.definition);
        if (!has_value) continue;
        values_in_page_ += taken;
        for (size_t i = 0; i < taken && !dictionary_; ++i) std::ignore = buffer_.next_value(rest_);
      }
    }
    add_data_page();
  }

  [[nodiscard]] std::string_view plain_in_page() const { return {page_start_, rest_.begin()}; }

  [[nodiscard]] bool is_page_full() const {
    return definitions_.size() >= levels_per_page ||
           (!dictionary_ && plain_in_page().size() >= page_size);
  }

  void add_data_page() {
    page_.clear();
    if (leaf_.highest.repetition > 0) add_levels(repetitions_, leaf_.highest.repetition);
    if (leaf_.highest.definition > 0) add_levels(definitions_, leaf_.highest.definition);
    if (dictionary_) {
      const auto width =
          static_cast<unsigned>(std::bit_width(std::max<size_t>(dictionary_->size - 1, 1)));
      page_ += static_cast<char>(width);
      append_run_length_encoded(
          page_, std::span{dictionary_->indexes}.subspan(values_written_, values_in_page_), width);
    } else if (physical_ == Physical::boolean) {
      append_bit_packed(page_, std::vector<uint32_t>{page_start_, rest_.begin()}, 1);
    } else {
      page_ += plain_in_page();
    }
    add_page(data_page, 5,
             ThriftStruct{}
                 .i32(1, std::ssize(definitions_))
                 .i32(2, dictionary_ ? dictionary_encoding : plain_encoding)
                 .i32(3, run_length_encoding)
                 .i32(4, run_length_encoding),
             page_);
    levels_written_ += std::ssize(definitions_);
    values_written_ += std::exchange(values_in_page_, 0);
    page_start_ = rest_.begin();
    repetitions_.clear();
    definitions_.clear();
  }

  void add_levels(std::span<const uint32_t> levels, uint8_t highest) {
    const size_t start = page_.size();
    page_.resize(start + sizeof(uint32_t));
    append_run_length_encoded(page_, levels, static_cast<unsigned>(std::bit_width(highest)));
    const auto size = static_cast<uint32_t>(page_.size() - start - sizeof(uint32_t));
    std::memcpy(&page_[start], &size, sizeof size);
  }

  // `field` is where the page's header has `details`.
  void add_page(int type, int field, const ThriftStruct& details, std::string_view content) {
    compressed_.clear();
    // The dictionaries have taken out the repeats that a higher level would find.
    append_compressed(compressed_, content, compression_, Effort::least);
    const std::string header = ThriftStruct{}
                                   .i32(1, type)
                                   .i32(2, std::ssize(content))
                                   .i32(3, std::ssize(compressed_))
                                   .structure(field, details)
                                   .bytes();
    out_.append(header).append(compressed_);
    uncompressed_size_ += std::ssize(header) + std::ssize(content);
  }

  std::string& out_;
  const Leaf& leaf_;
  const ColumnBuffer& buffer_;
  Compression compression_;
  Physical physical_;
  std::optional<Dictionary> dictionary_;
  int64_t levels_written_ = 0;
  size_t values_written_ = 0;
  int64_t uncompressed_size_ = 0;

  // Of the page that is being filled. Its plain values end where `rest_` begins.
  const char* page_start_;
  std::string_view rest_;
  size_t values_in_page_ = 0;
  std::vector<uint32_t> repetitions_;
  std::vector<uint32_t> definitions_;
  std::string page_;
  std::string compressed_;
};

}  // namespace

ColumnChunk append_column_chunk(std::string& out, int64_t position, const Leaf& leaf,
                                const ColumnBuffer& buffer, Compression compression) {
  return ChunkWriter{out, leaf, buffer, compression}.write(position);
}

}  // namespace penstock::parquet
