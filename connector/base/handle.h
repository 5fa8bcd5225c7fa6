#pragma once

#include <memory>

namespace penstock {

template <auto destroy>
struct Destroyer {
  template <class T>
  void operator()(T* object) const {
    destroy(object);
  }
};

// Owns an object of a C library.
template <class T, auto destroy>
using Handle = std::unique_ptr<T, Destroyer<destroy>>;

}  // namespace penstock
