#pragma once

#include "base/findings.h"
#include "trial/missing_fields.h"

namespace penstock {

// Finds the columns and the steps' paths that have no value in any record of a sample. A typo there
// fails no record, and leaves a column null or a secret unmasked.
class NilFields {
 public:
  // Requires a result with a trace.
  void add(const Plan& plan, const TrialResult& result);
  void report(Findings& findings) const;

 private:
  struct Tally {
    size_t records = 0;
    bool has_had_value = false;
    std::string why_missing;
  };

  void count(const std::string& subject, const FieldUse& use);

  // By the place in the file and what stands there.
  std::map<std::string, Tally> tallies_;
};

}  // namespace penstock
