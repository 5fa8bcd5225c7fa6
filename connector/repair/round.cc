#include "repair/round.h"

#include <algorithm>
#include <set>

namespace penstock {
namespace {

bool is_for(const Errand& errand, std::string_view sink) {
  return errand.sink.empty() || errand.sink == sink;
}

bool concerns(const DeadLetter& letter, const Errand& errand) {
  if (!is_within(letter.part, errand.part) && !is_within(errand.part, letter.part)) return false;
  return letter.lacking_sink().empty() || is_for(errand, letter.lacking_sink());
}

// Whether each sink that both the errand and `only_sink` allow has all of that part.
bool is_present(const Task& task, const Errand& errand, std::string_view only_sink,
                std::string_view part, const Plan& plan) {
  for (size_t sink = 0; sink < plan.sinks.size(); ++sink) {
    const std::string& name = plan.delivery.sinks[sink].name;
    const auto& gaps = task.gaps->at(sink);
    if (is_for(errand, name) && (only_sink.empty() || only_sink == name) &&
        !(gaps && gaps->has_all_of(task.message(), part)))
      return false;
  }
  return true;
}

bool has_errand_for(const std::map<Offset, Task>& tasks, std::string_view sink) {
  return std::ranges::any_of(tasks, [&](const auto& each) {
    return std::ranges::any_of(each.second.errands,
                               [&](const Errand& errand) { return is_for(errand, sink); });
  });
}

// The new letter must ask for no more than the old one, since the rest was delivered.
Rejection narrowed(Rejection rejection, const Errand& errand) {
  DeadLetter& letter = rejection.letter;
  if (is_within(errand.part, letter.part)) letter.part = errand.part;
  if (letter.lacking_sink().empty()) letter.only_sink = errand.sink;
  return rejection;
}

}  // namespace

Result<> read_gaps(const Plan& plan, Round& round) {
  for (auto& [partition, tasks] : round) {
    auto lists = std::make_shared<GapLists>();
    for (const auto& [settings, sink] : plan.sinks) {
      lists->emplace_back();
      if (!sink.upkeep.read_gaps || !has_errand_for(tasks, settings.key)) continue;
      auto list = sink.upkeep.read_gaps(plan.surroundings(), partition, tasks.begin()->first,
                                        tasks.rbegin()->first,
                                        Clock::now() + settings["timeout"].duration());
      if (!list) return fail(R"(sink "{}": {})", settings.key, list.error().message);
      lists->back() = std::move(*list);
    }
    const auto none = std::make_shared<GapLists>(plan.sinks.size());
    for (auto& [offset, task] : tasks) task.gaps = task.is_lacking ? none : lists;
  }
  return {};
}

void Task::screen(Parcel& parcel, const Plan& plan) {
  for (Errand& errand : errands)
    errand.result = is_present(*this, errand, "", errand.part, plan) ? "present" : "dropped";
  std::erase_if(parcel.items, [&](const Item& item) {
    const auto& own_gaps = gaps->at(item.sink);
    const bool has_it = own_gaps && own_gaps->has_any_of(message(), item.part);
    bool is_wanted = false;
    for (Errand& errand : errands) {
      if (!is_for(errand, plan.delivery.sinks[item.sink].name)) continue;
      if (is_within(item.part, errand.part) && !has_it) {
        errand.result = "delivered";
        is_wanted = true;
      } else if (is_within(item.part, errand.part)) {
        if (errand.result != nullptr && errand.result == std::string_view{"dropped"})
          errand.result = "present";
      } else if (is_within(errand.part, item.part) &&
                 !(own_gaps && own_gaps->has_all_of(message(), errand.part))) {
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
      const DeadLetter& letter = renewed.letter;
      if (!is_present(*this, errand, letter.lacking_sink(), letter.part, plan) &&
          scopes.emplace(letter.part, letter.only_sink).second)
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
