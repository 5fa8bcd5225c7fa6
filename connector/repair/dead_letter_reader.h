#pragma once

#include <map>

#include "kafka/topic_reader.h"
#include "pipeline/plan.h"
#include "repair/stored_letter.h"

namespace penstock {

// How many letters were left out, by reason. A reason is worded to follow its count: "3 without
// ...".
using Omissions = std::map<std::string, uint64_t>;

// One pipeline's dead letters, up to the ends that their topic had when it was opened.
class DeadLetterReader {
 public:
  // A topic that does not exist has no letters.
  [[nodiscard]] static Result<DeadLetterReader> open(const Plan& plan, kafka::TopicReader& reader);

  [[nodiscard]] const Offsets& ends() const { return until_; }
  // Leaves out all but so many of each partition's records. Returns whether there were others.
  bool keep_to_newest(Offset count);

  // Visits the matching letters in each partition's order, until `visit` fails. `visit` must not
  // read with the same `TopicReader`. Returns the counts of the records that were left out.
  Result<Omissions> read(const LetterFilter& filter,
                         const std::function<Result<>(const StoredLetter&)>& visit) const;

 private:
  DeadLetterReader(std::string group, kafka::TopicReader& reader, Offsets from, Offsets until)
      : group_(std::move(group)),
        reader_(&reader),
        from_(std::move(from)),
        until_(std::move(until)) {}

  std::string group_;
  kafka::TopicReader* reader_;
  Offsets from_;
  Offsets until_;
};

}  // namespace penstock
