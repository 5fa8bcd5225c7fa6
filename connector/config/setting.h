#pragma once

#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include "config/option.h"
#include "config/value.h"

// Typed settings. A section of the pipeline file is a struct with a field for each key, and with a
// function `declare(Binder&)` that binds each field to its `Option`:
//
//   struct RollSettings {
//     Setting<Duration> age;
//     void declare(Binder& bind) { bind(age, {.name = "age", .type = Type::duration}); }
//   };
//
// That one function gives the schema, fills the struct and lists what a reload may not change. An
// expression, a template or a map is a plain `Value`, since it is compiled or walked and not read.
namespace penstock::config {

// A key with a value of type `T`. As a `Value` it also says where it stands, and whether it was
// given and is usable. An enum's members are in the order of the option's `words`. An optional is
// empty if a word such as `forever` stands in for the number.
template <class T>
struct Setting : Value {
  [[nodiscard]] T operator*() const {
    if constexpr (std::is_same_v<T, std::string>) {
      return text;
    } else if constexpr (std::is_same_v<T, std::vector<std::string>>) {
      return texts();
    } else if constexpr (requires(T optional) { optional.has_value(); }) {
      return number < 0 ? T{} : T{static_cast<typename T::value_type>(number)};
    } else {
      return static_cast<T>(number);
    }
  }

  // Whether an option of that type gives a `T`.
  [[nodiscard]] static constexpr bool fits(Type type) {
    if constexpr (std::is_same_v<T, std::string>) {
      return type == Type::text || type == Type::path || type == Type::choice;
    } else if constexpr (std::is_same_v<T, std::vector<std::string>>) {
      return type == Type::list;
    } else if constexpr (std::is_same_v<T, bool>) {
      return type == Type::boolean;
    } else if constexpr (std::is_enum_v<T>) {
      return type == Type::choice;
    } else if constexpr (std::is_constructible_v<T, Duration>) {
      return type == Type::duration;
    } else {
      return type == Type::integer || type == Type::size;
    }
  }
};

// A key that has keys of its own, which `->` reaches.
template <class Fields>
struct Section : Value {
  [[nodiscard]] const Fields& operator*() const { return fields; }
  [[nodiscard]] const Fields* operator->() const { return &fields; }
  [[nodiscard]] Fields* operator->() { return &fields; }

  Fields fields;
};

// The values of the settings that need a restart, by paths such as `limits.memory`. Two spellings
// of one value, such as `1s` and `1000ms`, are equal here.
using RestartValues = std::map<std::string, std::string>;

// Visits the fields of a settings struct, for one of the three functions below.
class Binder {
 public:
  explicit Binder(std::vector<Option>& options) : options_(&options) {}
  explicit Binder(const Value& section) : section_(&section) {}
  Binder(RestartValues& values, std::string prefix, bool all_need_restart)
      : restart_values_(&values), prefix_(std::move(prefix)), all_need_restart_(all_need_restart) {}

  void operator()(Value& field, Option option);

  template <class T>
  void operator()(Setting<T>& field, Option option) {
    if (!Setting<T>::fits(option.type))
      throw std::logic_error{"the option " + option.name + " is bound to a field of another type"};
    (*this)(static_cast<Value&>(field), std::move(option));
  }

  // The option's type is `section` unless it is `toggle`. `arguments` go to the section's
  // declare().
  template <class Fields, class... Arguments>
  void operator()(Section<Fields>& field, Option option, const Arguments&... arguments) {
    Binder inner = enter(field, option);
    field.fields.declare(inner, arguments...);
    if (options_ != nullptr) options_->push_back(std::move(option));
  }

 private:
  [[nodiscard]] Binder enter(Value& field, Option& option);

  // Exactly one of these three is set.
  std::vector<Option>* options_ = nullptr;
  const Value* section_ = nullptr;
  RestartValues* restart_values_ = nullptr;
  std::string prefix_;
  bool all_need_restart_ = false;
};

template <class Fields, class... Arguments>
[[nodiscard]] std::vector<Option> options_of(const Arguments&... arguments) {
  std::vector<Option> options;
  Binder bind{options};
  Fields{}.declare(bind, arguments...);
  return options;
}

// Requires a section that was read against those options.
template <class Fields, class... Arguments>
[[nodiscard]] Fields fields_of(const Value& section, const Arguments&... arguments) {
  Fields fields;
  Binder bind{section};
  fields.declare(bind, arguments...);
  return fields;
}

template <class Fields, class... Arguments>
[[nodiscard]] RestartValues restart_values_of(Fields fields, const Arguments&... arguments) {
  RestartValues values;
  Binder bind{values, "", false};
  fields.declare(bind, arguments...);
  return values;
}

}  // namespace penstock::config
