#pragma once

#include <vector>

#include "sink/failure.h"
#include "sink/item.h"

namespace penstock {

// Some items of a batch, as a batch of their own.
class Selection {
 public:
  void add(Batch whole, size_t place) {
    items_.push_back(whole[place]);
    places_.push_back(place);
  }
  [[nodiscard]] Batch batch() const { return items_; }

  // Changes the failure's item from its position in the selection to that in the whole batch.
  void renumber(Failure& failure) const {
    if (failure.item) failure.item = places_.at(*failure.item);
  }
  // The same for all failures of a result.
  [[nodiscard]] WriteResult in_whole(WriteResult result) const {
    for (Failure& failure : result ? std::span{result->failed} : std::span{&result.error(), 1})
      renumber(failure);
    return result;
  }

 private:
  std::vector<const Item*> items_;
  std::vector<size_t> places_;
};

}  // namespace penstock
