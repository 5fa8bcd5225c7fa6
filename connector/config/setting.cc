#include "config/setting.h"

#include <algorithm>

#include "base/text.h"

namespace penstock::config {
namespace {

std::string canonical_text(const Value& value, const Option& option) {
  switch (option.type) {
    case Type::boolean:
    case Type::toggle:
    case Type::integer:
    case Type::duration:
    case Type::size:
      return std::to_string(value.number);
    case Type::list:
    case Type::map: {
      std::vector<std::string> entries;
      for (const Value& entry : value.children) {
        const std::string text = canonical_text(entry, option.children.front());
        entries.push_back(option.type == Type::map ? entry.key + '=' + text : text);
      }
      if (option.type == Type::map) std::ranges::sort(entries);
      return join(entries, ",");
    }
    default:
      return value.text;
  }
}

}  // namespace

void Binder::operator()(Value& field, Option option) {
  if (options_ != nullptr) {
    options_->push_back(std::move(option));
  } else if (section_ != nullptr) {
    field = (*section_)[option.name];
  } else if (option.needs_restart || all_need_restart_) {
    (*restart_values_)[prefix_ + option.name] = canonical_text(field, option);
  }
}

Binder Binder::enter(Value& field, Option& option) {
  if (option.type != Type::toggle) option.type = Type::section;
  if (options_ != nullptr) return Binder{option.children};
  if (section_ != nullptr || option.type == Type::toggle) (*this)(field, option);
  if (section_ != nullptr) return Binder{field};
  return {*restart_values_, prefix_ + option.name + '.', all_need_restart_ || option.needs_restart};
}

}  // namespace penstock::config
