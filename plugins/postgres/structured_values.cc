#include "postgres/structured_values.h"

#include <algorithm>
#include <cstring>

#include "base/decimal.h"
#include "base/digest.h"
#include "base/text.h"
#include "base/units.h"

namespace penstock::postgres {
namespace {

using Text = std::optional<std::string>;

class ObjectReader {
 public:
  ObjectReader(Document& document, NodeId object) : document_(document), object_(object) {}

  Text hstore() {
    std::vector<std::string> pairs;
    for (const Member member : document_.members(object_)) {
      if (document_.is_container(member.value)) return std::nullopt;
      const bool is_null = document_.is(member.value, Kind::null);
      pairs.push_back(quoted(member.name) + "=>" +
                      (is_null ? "NULL" : quoted(document_.text(member.value))));
    }
    return join(pairs, ",");
  }

  Text decimal() {
    const auto bytes = bytes_in("value");
    if (!bytes || !has("scale")) return std::nullopt;
    const auto digits = spell_decimal(*bytes, number("scale"));
    return digits ? Text{*digits} : std::nullopt;
  }

  Text shape() {
    if (has("x") && has("y")) return fmt::format("({},{})", text("x"), text("y"));
    if (has("a") && has("b") && has("c"))
      return fmt::format("{{{},{},{}}}", text("a"), text("b"), text("c"));
    if (const NodeId center = document_.find(object_, "center"); document_.is(center, Kind::object))
      return fmt::format("<{},{}>", ObjectReader{document_, center}.shape().value_or(""),
                         text("radius"));
    const auto wkb = bytes_in("wkb");
    const auto points = wkb ? points_of(*wkb) : std::vector<std::string>{};
    if (points.empty()) return std::nullopt;
    const NodeId notes = document_.find(object_, "extensions");
    if (document_.field_text(notes, "type") == "box" && points.size() == 4)
      return points[0] + ',' + points[2];
    const bool is_closed = wkb->at(1) == polygon || document_.field_text(notes, "closed") == "true";
    return fmt::format("{}{}{}", is_closed ? '(' : '[', join(points, ","), is_closed ? ')' : ']');
  }

  Text geometry() {
    const auto wkb = bytes_in("wkb");
    if (!wkb) return std::nullopt;
    return (has("srid") ? fmt::format("SRID={};", text("srid")) : "") + hex(*wkb);
  }

  Text sparse_vector() {
    const NodeId vector = document_.find(object_, "vector");
    if (!has("dimensions") || !document_.is(vector, Kind::array)) return std::nullopt;
    // A map with numbers for keys is a list of pairs in JSON, and of records in Avro.
    std::vector<std::string> entries;
    for (const Member each : document_.members(vector)) {
      if (!document_.is_container(each.value) || document_.members(each.value).size() != 2)
        return std::nullopt;
      const Members pair = document_.members(each.value);
      entries.push_back(fmt::format("{}:{}", document_.text(pair.front().value),
                                    document_.text(pair.back().value)));
    }
    return fmt::format("{{{}}}/{}", join(entries, ","), text("dimensions"));
  }

  Text interval() {
    if (const Text special = infinity()) return special;
    if (!has("hours") || !has("days")) return std::nullopt;
    const int64_t nanos = number("nanos");
    return fmt::format(
        "{:+} years {:+} months {:+} days {:+} hours {:+} minutes {:+} seconds {:+} microseconds",
        number("years"), number("months"), number("days"), number("hours"), number("minutes"),
        number("seconds"), nanos / 1000);
  }

  Text moment() {
    if (const Text special = infinity()) return special;
    if (!has("year") || !has("month") || !has("day")) return std::nullopt;
    return fmt::format("{:+05}-{:02}-{:02}T{}", number("year"), number("month"), number("day"),
                       has("hour") ? clock() : "00:00:00");
  }

  Text time_of_day() { return has("hour") && has("minute") ? Text{clock()} : std::nullopt; }

 private:
  // WKB's numbers for its kinds of geometry.
  static constexpr char line_string = 2;
  static constexpr char polygon = 3;

  static std::string quoted(std::string_view plain) {
    std::string escaped{plain};
    replace_all(escaped, "\\", "\\\\");
    replace_all(escaped, "\"", "\\\"");
    return '"' + escaped + '"';
  }

  // Of a line, or of a polygon with one ring, in little-endian WKB. The ring's last point, which
  // repeats its first, is left out. Empty for anything else.
  static std::vector<std::string> points_of(std::string_view wkb) {
    using namespace std::string_view_literals;
    using Point = std::array<double, 2>;
    const bool is_ring = wkb.starts_with("\1\3\0\0\0\1\0\0\0"sv);
    const size_t header = is_ring ? 13 : 9;
    if (wkb.size() < header || wkb[0] != 1 || (!is_ring && wkb[1] != line_string) ||
        (wkb.size() - header) % sizeof(Point) != 0)
      return {};
    std::vector<std::string> points;
    for (size_t at = header; at < wkb.size(); at += sizeof(Point)) {
      Point point{};
      std::memcpy(&point, &wkb[at], sizeof point);
      points.push_back(fmt::format("({},{})", point[0], point[1]));
    }
    if (is_ring && points.size() > 1) points.pop_back();
    return points;
  }

  std::string clock() {
    std::string time = fmt::format("{:02}:{:02}:{:02}.{:09}", number("hour"), number("minute"),
                                   number("second"), number("nanos"));
    if (!has("offsetSeconds")) return time;
    const int64_t east = number("offsetSeconds") % 86'400;
    const int64_t size = std::abs(east);
    return fmt::format("{}{}{:02}:{:02}:{:02}", time, east < 0 ? '-' : '+', size / 3600,
                       size / 60 % 60, size % 60);
  }

  Text infinity() {
    if (text("specialValue") == "POSITIVE_INFINITY") return "infinity";
    return text("specialValue") == "NEGATIVE_INFINITY" ? Text{"-infinity"} : std::nullopt;
  }

  Text bytes_in(const char* name) {
    const NodeId node = document_.find(object_, name);
    if (document_.is(node, Kind::bytes)) return std::string{document_.text(node)};
    return document_.is(node, Kind::string) ? from_base64(document_.text(node)) : std::nullopt;
  }

  std::string_view text(const char* name) { return document_.field_text(object_, name); }
  bool has(const char* name) { return !text(name).empty(); }
  int64_t number(const char* name) { return parse_integer(text(name)).value_or(0); }

  Document& document_;
  NodeId object_;
};

}  // namespace

Text text_of_object(Document& document, NodeId object, TypeKind kind) {
  ObjectReader reader{document, object};
  switch (kind) {
    case TypeKind::hstore:
      return reader.hstore();
    case TypeKind::numeric:
    case TypeKind::integer:
      return reader.decimal();
    case TypeKind::shape:
      return reader.shape();
    case TypeKind::geometry:
      return reader.geometry();
    case TypeKind::sparsevec:
      return reader.sparse_vector();
    case TypeKind::interval:
      return reader.interval();
    case TypeKind::time:
    case TypeKind::timetz:
      return reader.time_of_day();
    default:
      return kind >= TypeKind::date ? reader.moment() : std::nullopt;
  }
}

std::string text_of_bits(std::string_view bytes, size_t length) {
  std::string bits;
  for (size_t i = bytes.size(); i-- > 0;)
    fmt::format_to(std::back_inserter(bits), "{:08b}", static_cast<uint8_t>(bytes[i]));
  bits.erase(0, bits.find('1'));
  return std::string(length - std::min(length, bits.size()), '0') + bits;
}

}  // namespace penstock::postgres
