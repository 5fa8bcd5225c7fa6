#include "base/text.h"
#include "record/document.h"

namespace penstock {

// A template, so that writing without marks does no work for them.
template <bool marks_types>
class JsonWriter {
 public:
  JsonWriter(const Document& document, std::string& out, std::vector<TypeMark>* marks)
      : document_(document), out_(out), marks_(marks), size_limit_(out.size() + max_value_size) {}

  Result<> write(NodeId root) {
    if (value(root, 0)) return {};
    if (out_.size() > size_limit_) {
      return fail("its JSON is larger than the limit of {}", format_size(max_value_size));
    }
    return fail("it contains itself, or is nested deeper than {} levels", max_json_depth);
  }

 private:
  bool value(NodeId id, int depth) {
    if (id == no_node) {
      out_ += "null";
      return true;
    }
    const auto& node = document_.nodes_[id];
    if constexpr (marks_types) {
      if (node.verbatim || !document_.is_container(id))
        document_.mark_types(id, out_.size(), *marks_);
    }
    if (node.verbatim) {
      out_ += node.text.substr(0, max_value_size + 1);
    } else if (node.kind == Kind::string) {
      append_json_string(out_, node.text);
    } else if (node.kind == Kind::bytes) {
      append_json_string(out_, base64(node.text));
    } else if (depth >= max_json_depth || !container(id, depth)) {
      return false;
    }
    return out_.size() <= size_limit_;
  }

  bool container(NodeId id, int depth) {
    const bool is_object = document_.kind(id) == Kind::object;
    out_ += is_object ? '{' : '[';
    bool is_first = true;
    // Fields that follow each other in the original text, and are yet to be appended as one piece.
    std::string_view run;
    for (const Member member : document_.members(id)) {
      if (is_object && member.value == no_node) continue;
      const std::string_view field = is_object ? as_it_was_read(id, member) : "";
      if (!field.empty() && !run.empty() && field.begin() == run.end() + 1) {
        run = {run.begin(), field.end()};
      } else {
        if (!run.empty()) out_ += run;
        if (!std::exchange(is_first, false)) out_ += ',';
        run = field;
      }
      if (field.empty()) {
        if (is_object) name(member);
        if (!value(member.value, depth + 1)) return false;
        continue;
      }
      const size_t end = out_.size() + run.size();
      if (end > size_limit_) {
        out_ += run;
        return false;
      }
      if constexpr (marks_types) {
        document_.mark_types(member.value, end - document_.nodes_[member.value].text.size(),
                             *marks_);
      }
    }
    if (!run.empty()) out_ += run;
    out_ += is_object ? '}' : ']';
    return true;
  }

  // `"name":value`, if the object's original text has the field in exactly that form.
  [[nodiscard]] std::string_view as_it_was_read(NodeId object, const Member& member) const {
    const std::string_view whole = document_.nodes_[object].text;
    const auto& value = document_.nodes_[member.value];
    const std::less<const char*> is_before;
    const bool is_inside =
        is_before(whole.begin(), member.name.begin()) && is_before(member.name.end(), whole.end());
    if (!is_inside || !value.verbatim || member.spelling != no_node ||
        value.text.begin() != member.name.end() + 2 || member.name.end()[1] != ':')
      return {};
    return {member.name.begin() - 1, value.text.end()};
  }

  void name(const Member& member) {
    if (member.spelling == no_node) {
      append_json_string(out_, member.name);
    } else {
      out_ += document_.nodes_[member.spelling].text;
    }
    out_ += ':';
  }

  const Document& document_;
  std::string& out_;
  std::vector<TypeMark>* marks_;
  size_t size_limit_;
};

Result<> Document::write(NodeId node, std::string& out) const {
  return JsonWriter<false>{*this, out, nullptr}.write(node);
}

Result<> Document::write(NodeId node, std::string& out, std::vector<TypeMark>& marks) const {
  return JsonWriter<true>{*this, out, &marks}.write(node);
}

}  // namespace penstock
