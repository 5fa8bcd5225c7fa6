#include "record/record.h"

#include <algorithm>

#include "base/text.h"

namespace penstock {
namespace {

NodeId build_headers(Document& document, const Message& message) {
  const NodeId object = document.make(Kind::object);
  for (const Header& header : message.headers) {
    const auto name =
        is_utf8(header.name) ? header.name : document.keep(printable(header.name, max_value_size));
    document.append(
        object, name,
        header.value ? document.make_text_or_bytes(*header.value) : document.make_null());
  }
  return object;
}

// Keys and headers mix text and bytes, and a reader must be able to tell which it has.
NodeId label_bytes(Document& document, NodeId node) {
  if (!document.is(node, Kind::bytes)) return node;
  const NodeId label = document.make(Kind::object);
  document.append(label, "base64", node);
  return label;
}

NodeId last_of_each_header(Document& document, NodeId headers) {
  const NodeId object = document.make(Kind::object);
  for (size_t i = 0; i < document.members(headers).size(); ++i) {
    if (!document.counts(headers, i)) continue;
    const Member header = document.members(headers)[i];
    document.append(object, header.name, label_bytes(document, header.value));
  }
  return object;
}

}  // namespace

std::optional<Field> field_named(std::string_view name) {
  const auto* found = std::ranges::find_if(
      field_names, [&](std::string_view each) { return is_same_text(each, name); });
  if (found == field_names.end()) return std::nullopt;
  return static_cast<Field>(found - field_names.begin());
}

NodeId Record::get(Document& document, Field field) {
  switch (field) {
    case Field::value:
      return value;
    case Field::key:
      return key;
    case Field::headers:
      if (headers == no_node) headers = build_headers(document, *message);
      return headers;
    case Field::topic:
      return document.make(Kind::string, message->partition->topic);
    case Field::partition:
      return document.make_number(int64_t{message->partition->number});
    case Field::offset:
      return document.make_number(message->offset);
    case Field::timestamp:
      return document.make_number(message->timestamp);
    case Field::id:
      return document.make(Kind::string, document.keep(record_id(*message, part)));
  }
  return no_node;
}

void Record::set(Document& document, Field field, NodeId node) {
  if (field == Field::value) value = node;
  if (field == Field::key) key = node;
  if (field == Field::headers) headers = node == no_node ? document.make(Kind::object) : node;
}

NodeId Record::as_object(Document& document) {
  const NodeId object = document.make(Kind::object);
  for (size_t i = 0; i < field_names.size(); ++i) {
    const auto field = static_cast<Field>(i);
    NodeId node = get(document, field);
    if (field == Field::key) node = label_bytes(document, node);
    if (field == Field::headers) node = last_of_each_header(document, node);
    document.append(object, field_names.at(i), node == no_node ? document.make_null() : node);
  }
  return object;
}

}  // namespace penstock
