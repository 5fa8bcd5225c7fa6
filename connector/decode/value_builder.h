#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "record/document.h"

namespace penstock {

// Builds the JSON value of an Avro or Protobuf payload, within the limits of a record.
// Only decode/ uses it. Any method may throw, and build() catches that.
//
// A value of the usual size is built as nodes. A large one is written as JSON text, which is far
// smaller, and which the document indexes in pages. Its containers then have `no_node`.
class ValueBuilder {
 public:
  struct Container {
    Kind kind = Kind::array;
    NodeId node = no_node;
    // Whether a field replaces an earlier one of the same name. In text both are written, and the
    // later one is used.
    bool replaces = false;
    bool is_empty = true;
  };

  // Calls `decode` a second time if the value turns out to be large. `error_type` is for a payload
  // that breaks its format's rules.
  static RecordResult<NodeId> build(Document& document, const char* error_type,
                                    const std::function<NodeId(ValueBuilder&)>& decode);

  // The document in which to make scalars. The next add() may invalidate them.
  [[nodiscard]] Document& document() const { return document_; }
  // A copy that outlives the value.
  std::string_view keep(std::string_view bytes);

  // Error messages name this field from now on.
  void enter(std::string_view field) { field_ = field; }
  [[noreturn]] void refuse(std::string_view problem) const;

  // `depth` counts the containers around it.
  void check_depth(int depth) const;
  Container open(Kind kind, int depth);
  // `read` gives the member's value.
  template <class Read>
  void add(Container& container, std::string_view name, const Read& read) {
    if (container.node == no_node) {
      write_name(container, name);
      write_value(read());
    } else if (container.replaces) {
      document_.set(container.node, name, read());
    } else {
      document_.append(container.node, name, read());
    }
    check_memory();
  }
  NodeId close(const Container& container);

  // Builds a small value as nodes even in a large record, so that the caller can read its fields.
  template <class Read>
  NodeId as_nodes(const Read& read) {
    const bool was_writing = std::exchange(is_writing_, false);
    const NodeId node = read();
    is_writing_ = was_writing;
    return node;
  }

  // Refuses what is not UTF-8.
  [[nodiscard]] std::string_view checked(std::string_view text) const;
  NodeId string(std::string_view text) { return document_.make(Kind::string, checked(text)); }
  NodeId copied(Kind kind, std::string_view text) {
    return document_.make(kind, document_.keep(text));
  }
  NodeId integer(LogicalType::Id type, int64_t value) {
    return document_.set_type(document_.make_number(value), {type});
  }
  // NaN and the infinities become the strings that Postgres reads as such.
  NodeId real(double value);
  NodeId real(float value);
  NodeId decimal(LogicalType type, std::string_view twos_complement, int64_t scale);

 private:
  struct Refusal {
    RecordError error;
  };

  struct TooManyNodes {};

  // With a `scratch` document, it writes text.
  ValueBuilder(Document& target, Document* scratch, const char* error_type);

  NodeId not_finite(double value);
  void check_memory() const;
  void write_name(Container& container, std::string_view name);
  void write_value(NodeId node);
  NodeId finish_text(NodeId root);

  Document& target_;
  Document& document_;
  const char* error_type_;
  std::string_view field_;
  size_t node_limit_;
  bool is_writing_;
  std::string text_;
  std::vector<TypeMark> marks_;
};

}  // namespace penstock
