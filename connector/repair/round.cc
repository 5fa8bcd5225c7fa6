#include "repair/round.h"

#include <algorithm>
#include <set>

namespace penstock {
namespace {

bool is_for(const Errand& errand, std::string_view sink) {
  return errand.sink.empty() || errand.sink == sink;
}

bool is_of_sink(const DeadLetter& letter) {
  return letter.stage == Stage::sink && letter.error.type != "unrouted";
}

bool concerns(const DeadLetter& letter, const Errand& errand) {
  if (!is_within(letter.part, errand.part) && !is_within(errand.part, letter.part)) return false;
  if (is_of_sink(letter)) return is_for(errand, letter.component);
  return letter.only_sink.empty() || is_for(errand, letter.only_sink);
}

// The new letter must ask for no more than the old one, since the rest was delivered.
Rejection narrowed(Rejection rejection, const Errand& errand) {
  DeadLetter& letter = rejection.letter;
  if (is_within(errand.part, letter.part)) letter.part = errand.part;
  if (!is_of_sink(letter)) letter.only_sink = errand.sink;
  return rejection;
}

}  // namespace

void Task::screen(Parcel& parcel, const Plan& plan) {
  for (Errand& errand : errands) errand.result = "dropped";
  std::erase_if(parcel.items, [&](const Item& item) {
    bool is_wanted = false;
    for (Errand& errand : errands) {
      if (!is_for(errand, plan.delivery.sinks[item.sink].name)) continue;
      if (is_within(item.part, errand.part)) {
        errand.result = "delivered";
        is_wanted = true;
      } else if (is_within(errand.part, item.part)) {
        // The record is no longer split so, and this item holds parts that were delivered.
        errand.result = nullptr;
      }
    }
    return !is_wanted;
  });
  for (const Rejection& rejection : std::exchange(parcel.rejections, {})) {
    std::set<std::pair<std::string, std::string>> scopes;
    for (const Errand& errand : errands) {
      if (!concerns(rejection.letter, errand)) continue;
      Rejection renewed = narrowed(rejection, errand);
      if (scopes.emplace(renewed.letter.part, renewed.letter.only_sink).second)
        parcel.rejections.push_back(std::move(renewed));
    }
  }
}

void Task::note_failure(const DeadLetter& letter) {
  for (Errand& errand : errands) {
    if (!concerns(letter, errand)) continue;
    errand.result = "failed";
    errand.error_type = letter.error.type;
  }
}

void Task::add_receipts(const ReplayRun& run, std::vector<Receipt>& receipts) const {
  for (const Errand& errand : errands) {
    if (errand.result != nullptr)
      receipts.push_back(replayed_event(run, errand, message().timestamp));
  }
}

}  // namespace penstock
