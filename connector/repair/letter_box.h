#pragma once

#include <map>

#include "kafka/browser.h"
#include "pipeline/plan.h"
#include "repair/stored_letter.h"
#include "runtime/totals.h"

namespace penstock {

// How many letters were left out, by the reason, which follows a count: "3 without ...".
using Omissions = std::map<std::string, uint64_t>;

// One pipeline's dead letters, up to the ends that their topic had when it was opened.
class LetterBox {
 public:
  // A topic that does not exist has no letters.
  [[nodiscard]] static Result<LetterBox> open(const Plan& plan, kafka::Browser& browser);

  // In each partition's order, until `visit` fails. It must not read with the same browser.
  // Returns what else the topic holds.
  Result<Omissions> read(const LetterFilter& filter,
                         const std::function<Result<>(const StoredLetter&)>& visit) const;

 private:
  LetterBox(std::string group, kafka::Browser& browser, Offsets from, Offsets until)
      : group_(std::move(group)),
        browser_(&browser),
        from_(std::move(from)),
        until_(std::move(until)) {}

  std::string group_;
  kafka::Browser* browser_;
  Offsets from_;
  Offsets until_;
};

// Letters by their cause.
class Tally {
 public:
  struct Count {
    uint64_t letters = 0;
    uint64_t pending = 0;
    UnixMillis latest;
    // The latest letter's.
    std::string message;
  };

  void add(const StoredLetter& letter, bool is_pending);

  [[nodiscard]] const Count& total() const { return total_; }
  // The most frequent first.
  [[nodiscard]] std::vector<std::pair<Cause, Count>> causes() const;

 private:
  std::map<Cause, Count> causes_;
  Count total_;
};

}  // namespace penstock
