#include "decode/value_builder.h"

#include <cmath>

#include "base/digest.h"
#include "base/text.h"
#include "record/typed_values.h"

namespace penstock {
namespace {

// A few bytes can stand for millions of empty values.
constexpr size_t largest_decoded = 128 * MiB;
// Once the nodes take this many pages of memory, the value is written as text instead.
constexpr size_t most_pages_of_nodes = 64;

}  // namespace

ValueBuilder::ValueBuilder(Document& target, Document* scratch, const char* error_type)
    : target_(target),
      document_(scratch != nullptr ? *scratch : target),
      error_type_(error_type),
      node_limit_(target.total_memory() + most_pages_of_nodes * target.page_size()),
      is_writing_(scratch != nullptr) {}

RecordResult<NodeId> ValueBuilder::build(Document& document, const char* error_type,
                                         const std::function<NodeId(ValueBuilder&)>& decode) {
  try {
    try {
      ValueBuilder values{document, nullptr, error_type};
      return decode(values);
    } catch (const TooManyNodes&) {
      Document scratch;
      ValueBuilder values{document, &scratch, error_type};
      return values.finish_text(decode(values));
    }
  } catch (Refusal& refusal) {
    return std::unexpected(std::move(refusal.error));
  }
}

std::string_view ValueBuilder::keep(std::string_view bytes) {
  const std::string_view kept = target_.keep(bytes);
  check_memory();
  return kept;
}

void ValueBuilder::refuse(std::string_view problem) const {
  throw Refusal{{error_type_, field_.empty()
                                  ? std::string{problem}
                                  : fmt::format(R"({}, at field "{}")", problem, field_)}};
}

void ValueBuilder::check_depth(int depth) const {
  if (depth >= max_json_depth)
    refuse(fmt::format("it is nested deeper than {} levels", max_json_depth));
}

ValueBuilder::Container ValueBuilder::open(Kind kind, int depth) {
  check_depth(depth);
  if (!is_writing_) return {kind, document_.make(kind)};
  text_ += kind == Kind::object ? '{' : '[';
  return {kind};
}

NodeId ValueBuilder::close(const Container& container) {
  if (container.node == no_node) text_ += container.kind == Kind::object ? '}' : ']';
  return container.node;
}

void ValueBuilder::write_name(Container& container, std::string_view name) {
  if (!std::exchange(container.is_empty, false)) text_ += ',';
  if (container.kind != Kind::object) return;
  append_json_string(text_, name);
  text_ += ':';
}

void ValueBuilder::write_value(NodeId node) {
  if (node == no_node) return;
  if (!document_.is_container(node) && !document_.is(node, Kind::null))
    add_type_mark(marks_, text_.size(), document_.type(node));
  if (const auto json = document_.verbatim(node)) {
    text_ += *json;
  } else if (document_.is(node, Kind::string)) {
    append_json_string(text_, document_.text(node));
  } else if (document_.is(node, Kind::bytes)) {
    append_json_string(text_, base64(document_.text(node)));
  } else if (const auto written = document_.write(node, text_, marks_); !written) {
    refuse(written.error());
  }
  if (document_.total_memory() > document_.page_size()) document_.clear();
}

NodeId ValueBuilder::finish_text(NodeId root) {
  write_value(root);
  const auto node = target_.parse_in_pages(target_.keep(text_), std::move(marks_));
  if (!node) refuse(node.error());
  return *node;
}

void ValueBuilder::check_memory() const {
  if (&document_ == &target_) {
    if (document_.total_memory() > node_limit_) throw TooManyNodes{};
    return;
  }
  const size_t written = text_.size() + marks_.size() * sizeof(TypeMark);
  if (target_.total_memory() + document_.total_memory() + written <= largest_decoded) return;
  throw Refusal{{"record_too_large", fmt::format("decoded, it takes more than the limit of {}",
                                                 format_size(largest_decoded))}};
}

std::string_view ValueBuilder::checked(std::string_view text) const {
  if (!is_utf8(text)) refuse("a string is not UTF-8");
  return text;
}

NodeId ValueBuilder::not_finite(double value) {
  return document_.make(Kind::string, std::isnan(value) ? "NaN"
                                      : value > 0       ? "Infinity"
                                                        : "-Infinity");
}

NodeId ValueBuilder::real(double value) {
  const NodeId node = std::isfinite(value) ? document_.make_number(value) : not_finite(value);
  return document_.set_type(node, {LogicalType::Id::float64});
}

// As a double, 0.1f would be 0.10000000149011612.
NodeId ValueBuilder::real(float value) {
  const NodeId node =
      std::isfinite(value) ? copied(Kind::number, fmt::to_string(value)) : not_finite(value);
  return document_.set_type(node, {LogicalType::Id::float32});
}

NodeId ValueBuilder::decimal(LogicalType type, std::string_view twos_complement, int64_t scale) {
  const auto node = make_decimal(document_, type, twos_complement, scale);
  if (!node) refuse(node.error());
  return *node;
}

}  // namespace penstock
