#include "postgres/copier.h"

#include <arpa/inet.h>

#include <algorithm>
#include <cstring>

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "postgres/binary_values.h"
#include "postgres/errors.h"

namespace penstock::postgres {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view binary_header = "PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0"sv;
constexpr std::string_view binary_trailer = "\377\377";
constexpr std::string_view undo = "ROLLBACK TO rows;";

void append_escaped(std::string& out, std::string_view text) {
  // One comparison settles nearly all bytes.
  const auto is_special = [](char c) {
    return static_cast<unsigned char>(c) <= '\r' ? c == '\t' || c == '\n' || c == '\r' : c == '\\';
  };
  for (const auto* at = std::ranges::find_if(text, is_special); at != text.end();
       at = std::ranges::find_if(text, is_special)) {
    out.append(text.begin(), at) += '\\';
    out += *at == '\t' ? 't' : *at == '\n' ? 'n' : *at == '\r' ? 'r' : '\\';
    text = {at + 1, text.end()};
  }
  out += text;
}

}  // namespace

Copier::Copier(Connection& connection, const Rows& rows, Shape shape, Deadline deadline)
    : connection_(connection), rows_(rows), shape_(std::move(shape)), deadline_(deadline) {
  starts_.reserve(rows.size() + 1);
  constexpr size_t overhead_of_value = 12;
  size_t size = 0;
  for (size_t row = 0; row < rows.size(); ++row) {
    for (const size_t column : shape_) size += rows[row][column].text().size() + overhead_of_value;
  }
  data_.reserve(size);
  is_binary_ = rows.size() >= large_batch && encode_binary();
  if (!is_binary_) encode_text();
  sql_ = copy_sql(rows.table(), shape_) + (is_binary_ ? " (FORMAT binary)" : "");
}

bool Copier::encode_binary() {
  std::vector<BinaryEncoder> encoders;
  encoders.reserve(shape_.size());
  for (const size_t column : shape_)
    encoders.push_back(binary_encoder_for(rows_.table().columns[column]));
  starts_.assign({0});
  for (size_t row = 0; row < rows_.size(); ++row) {
    append_big_endian(data_, static_cast<int16_t>(shape_.size()));
    for (size_t i = 0; i < shape_.size(); ++i) {
      const Cell& cell = rows_[row][shape_[i]];
      append_big_endian(data_, int32_t{-1});
      const size_t start = data_.size();
      if (encoders[i] == nullptr) return false;
      if (cell.kind() != Cell::Kind::text) continue;
      if (!encoders[i](cell.text(), data_)) return false;
      const uint32_t size = htonl(static_cast<uint32_t>(data_.size() - start));
      std::memcpy(&data_[start - sizeof size], &size, sizeof size);
    }
    starts_.push_back(data_.size());
  }
  return true;
}

void Copier::encode_text() {
  data_.clear();
  starts_.assign({0});
  for (size_t row = 0; row < rows_.size(); ++row) {
    for (const size_t column : shape_) {
      const Cell& cell = rows_[row][column];
      if (cell.kind() != Cell::Kind::text) data_ += "\\N";
      append_escaped(data_, cell.text());
      data_ += '\t';
    }
    data_.back() = '\n';
    starts_.push_back(data_.size());
  }
}

SinkResult<> Copier::copy(std::string_view before, size_t first, size_t end) {
  constexpr size_t block_size = 64 * KiB;
  std::string_view rest =
      std::string_view{data_}.substr(starts_[first], starts_[end] - starts_[first]);
  bool needs_header = is_binary_;
  const auto next_block = [&](std::string& block) {
    if (std::exchange(needs_header, false)) block += binary_header;
    block += rest.substr(0, block_size);
    rest.remove_prefix(std::min(block_size, rest.size()));
    if (rest.empty() && is_binary_) block += binary_trailer;
    return !rest.empty();
  };
  auto copied = connection_.copy(std::string{before} + sql_, next_block, deadline_);
  if (!copied) {
    auto& row = copied.error().item;
    row = row && *row < end - first ? std::optional{first + *row} : std::nullopt;
  }
  return copied;
}

// If a column's type has just changed, the server may have misread the binary values, or refused a
// good row. COPY's lock holds until the transaction ends, and pg_typeof gives the current type
// whatever the transaction's snapshot is.
SinkResult<> Copier::confirm_types() {
  const Table& table = rows_.table();
  std::vector<std::string> conditions;
  conditions.reserve(shape_.size());
  for (const size_t position : shape_) {
    const Column& column = table.columns[position];
    conditions.push_back(fmt::format("pg_typeof((NULL::{}).{})::oid = {}", table.name,
                                     column.quoted_name, column.type_id));
  }
  const auto same = connection_.run({{"SELECT WHERE " + join(conditions, " AND ")}}, deadline_);
  if (!same) return std::unexpected(as_outage(same.error()));
  if (same->front().rows() == 1) return {};
  return std::unexpected(
      Failure::down("postgres_42804", table.name + " has changed during the write"));
}

SinkResult<> Copier::write_all() {
  const auto copied = copy("", 0, rows_.size());
  return copied && is_binary_ ? confirm_types() : copied;
}

SinkResult<bool> Copier::try_all() {
  auto copied = copy("SAVEPOINT rows;", 0, rows_.size());
  if (copied) copied = confirm_types();
  if (copied) return true;
  if (copied.error().verdict != Verdict::rejected) return std::unexpected(copied.error());
  const auto undone = connection_.run({{std::string{undo}}}, deadline_);
  if (!undone) return std::unexpected(as_outage(undone.error()));
  return false;
}

SinkResult<std::vector<Failure>> Copier::sift() {
  const Deadline patience = Clock::now() + (deadline_ - Clock::now()) / 4;
  std::vector<Failure> rejected;
  // A refused row. It counts as rejected only once the rows before it are written, since one of
  // those may be at fault too.
  std::optional<Failure> suspect;
  std::string_view before = "SAVEPOINT rows;";
  for (size_t next = 0, stride = rows_.size(); next < rows_.size();) {
    if (suspect && suspect->item == next) {
      rejected.push_back(*std::exchange(suspect, std::nullopt));
      ++next;
      continue;
    }
    const size_t end = suspect ? *suspect->item : std::min(next + stride, rows_.size());
    auto copied = copy(before, next, end);
    before = copied ? "RELEASE rows; SAVEPOINT rows;" : undo;
    if (copied) {
      stride = 2 * (end - std::exchange(next, end)) + 16;
      continue;
    }
    const bool names_row = copied.error().verdict == Verdict::rejected && copied.error().item;
    if (!names_row || Clock::now() > patience) return std::unexpected(std::move(copied.error()));
    suspect = std::move(copied.error());
    stride = 16;
  }
  if (before == undo) {
    if (const auto undone = connection_.run({{std::string{undo}}}, deadline_); !undone)
      return std::unexpected(as_outage(undone.error()));
  }
  if (auto confirmed = confirm_types(); !confirmed) return std::unexpected(confirmed.error());
  return rejected;
}

}  // namespace penstock::postgres
