#include "postgres/row_groups.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/text.h"
#include "config/scalars.h"
#include "record/number.h"

namespace penstock::postgres {
namespace {

// Whether no other text stands for the same value, as "01" does for 1.
bool is_canonical(std::string_view text, const Column& column) {
  if (column.is_array) return false;
  if (column.kind == TypeKind::integer)
    return text == "0" || (!text.starts_with('0') && std::ranges::all_of(text, is_digit));
  if (column.kind == TypeKind::uuid) {
    return text.size() == 36 && text[8] == '-' && text[13] == '-' && text[18] == '-' &&
           text[23] == '-' && text == to_lower(text);
  }
  // A varchar drops the spaces beyond its length.
  return column.kind == TypeKind::text && !text.ends_with(' ');
}

struct Keys {
  // Equal keys have equal hashes. A chance collision only costs a statement.
  std::vector<size_t> hashes;
  // If false, rows that look different may have the same key.
  bool are_canonical = true;
};

// Slower than `read_keys`, but two spellings of a key get one hash.
std::vector<size_t> normalized_hashes(const Rows& rows) {
  const auto& columns = rows.table().columns;
  std::vector<size_t> hashes(rows.size());
  for (size_t i = 0; i < columns.size(); ++i) {
    for (size_t row = 0; columns[i].is_key && row < rows.size(); ++row) {
      // The last two cover char(n) and citext.
      const std::string text = normalized_key(std::string{rows[row][i].text()}, columns[i].kind);
      hashes[row] = hashes[row] * 31 + std::hash<std::string>{}(to_lower(trim(text)));
    }
  }
  return hashes;
}

Keys read_keys(const Rows& rows) {
  const auto& columns = rows.table().columns;
  Keys keys{.hashes = std::vector<size_t>(rows.size())};
  for (size_t i = 0; i < columns.size(); ++i) {
    for (size_t row = 0; columns[i].is_key && row < rows.size(); ++row) {
      const Cell& cell = rows[row][i];
      const bool is_given = cell.kind() == Cell::Kind::text;
      keys.hashes[row] =
          keys.hashes[row] * 31 + (is_given ? std::hash<std::string_view>{}(cell.text()) : row);
      // A key that is left to its default may equal any other row's key.
      keys.are_canonical = keys.are_canonical && is_given && is_canonical(cell.text(), columns[i]);
    }
  }
  return keys;
}

template <class Predicate>
std::vector<RowGroup> make_groups(const Rows& rows, bool keeps_order, const Predicate& may_join) {
  const Keys keys = read_keys(rows);
  // If the server may find two keys equal that look different here, the rows stay in their order.
  // The server refuses a statement that has a key twice, and the batch is then halved.
  const bool may_overtake = !keeps_order && keys.are_canonical;
  std::vector<RowGroup> groups;
  std::map<Shape, size_t> latest_of_shape;
  std::unordered_map<size_t, size_t> latest_of_key(rows.size());
  Shape shape;
  for (size_t row = 0; row < rows.size(); ++row) {
    shape.clear();
    for (size_t i = 0; !rows.is_delete(row) && i < rows[row].size(); ++i) {
      if (rows[row][i].kind() != Cell::Kind::absent) shape.push_back(i);
    }
    const auto [candidate, is_new_shape] = latest_of_shape.try_emplace(shape);
    const auto [earlier, is_new_key] = latest_of_key.try_emplace(keys.hashes[row]);
    const bool joins = !is_new_shape && (is_new_key || candidate->second > earlier->second) &&
                       (may_overtake || candidate->second + 1 == groups.size()) && may_join(row);
    if (!joins) {
      candidate->second = groups.size();
      groups.push_back({shape});
    }
    groups[candidate->second].rows.push_back(row);
    earlier->second = candidate->second;
  }
  return groups;
}

}  // namespace

std::string normalized_key(std::string text, TypeKind kind) {
  if (kind == TypeKind::uuid) {
    std::erase_if(text, [](char c) { return c == '-' || c == '{' || c == '}'; });
    return to_lower(text);
  }
  if ((kind == TypeKind::integer || kind == TypeKind::numeric) && config::is_json_number(text)) {
    const Significand digits = significand_of(text);
    std::string plain{digits.text};
    std::erase(plain, '.');
    return fmt::format("{}{}e{}", text.starts_with('-') ? "-" : "", plain, digits.power);
  }
  if (kind == TypeKind::date && parse_time(text)) return text.substr(0, text.find_first_of("T "));
  const auto time = kind > TypeKind::date ? parse_time(text) : std::nullopt;
  return time ? format_time(*time) : text;
}

std::vector<RowGroup> upsert_groups(const Rows& rows) {
  return make_groups(rows, rows.table().dependencies.has_other_conflicts,
                     [](size_t /*row*/) { return true; });
}

std::vector<RowGroup> ordered_groups(const Rows& rows,
                                     const std::function<bool(size_t row)>& may_follow) {
  return make_groups(rows, true, may_follow);
}

std::vector<std::vector<size_t>> rounds_of_distinct_keys(const Rows& rows, const Target& target,
                                                         bool one_by_one) {
  Keys keys = read_keys(rows);
  if (!keys.are_canonical) keys.hashes = normalized_hashes(rows);
  const bool only_inserts = target.mode == Mode::insert && !target.key_cell;
  const bool may_overtake = keys.are_canonical && !rows.table().dependencies.has_other_conflicts;
  std::vector<std::vector<size_t>> rounds;
  // For each key, the first round that may have it next.
  std::unordered_map<size_t, size_t> next_of_key(rows.size());
  for (size_t row = 0; row < rows.size(); ++row) {
    size_t& next = next_of_key[keys.hashes[row]];
    size_t round = only_inserts ? 0 : next;
    if (one_by_one) {
      round = row;
    } else if (!may_overtake && row > 0) {
      round =
          std::max(round, rounds.size() - (rows.is_delete(row) == rows.is_delete(row - 1) ? 1 : 0));
    }
    if (round == rounds.size()) rounds.emplace_back();
    rounds[round].push_back(row);
    next = round + 1;
  }
  return rounds;
}

std::vector<size_t> first_of_their_keys(const Rows& rows) {
  const Keys keys = read_keys(rows);
  const bool are_comparable = keys.are_canonical && !rows.table().dependencies.has_other_conflicts;
  std::vector<size_t> first;
  std::unordered_set<size_t> seen;
  for (size_t row = 0; row < rows.size() && (are_comparable || row == 0); ++row) {
    if (seen.insert(keys.hashes[row]).second) first.push_back(row);
  }
  return first;
}

}  // namespace penstock::postgres
