#include "kafka/commit_metadata.h"

#include "support/test.h"

namespace penstock::kafka {

// Brokers keep this text, so every later release must read it.
constexpr std::string_view stored =
    "penstock/1 first=1000 entries=ab waiting=c1,c2 old=3 since=2000 commit=8 record=7 hash=ff";

TEST_CASE("the metadata of a commit is read and written as version 1 has it", "[commit metadata]") {
  const auto metadata = CommitMetadata::parse(std::string{stored} + " later=key", 8);
  REQUIRE(metadata.has_value());
  CHECK((metadata->group.first_start == UnixMillis{Duration{1000}}));
  CHECK(metadata->group.waiting == std::vector<std::string>{"c1", "c2"});
  CHECK(metadata->topic.old_partitions == 3);
  CHECK((metadata->fingerprint == Fingerprint{7, "ff"}));
  CHECK(metadata->format(8) == stored);
  CHECK(name_hash("orders") == "1c168adb");
  CHECK(Fingerprint::of({.offset = 7, .timestamp = 5, .key = "k", .value = "value"}).hash ==
        "f3aa01e55c514ef8");
}

TEST_CASE("metadata of another program or version counts as none", "[commit metadata]") {
  for (const char* text : {"", "AQAAAX", "penstock/1", "penstock/2 first=1 old=1 since=1",
                           "penstock/1 first=x old=1 since=1", "penstock/1 first=1 old=-1 since=1",
                           "penstock/1 first=1 old=99999999999 since=1"}) {
    INFO(text);
    CHECK_FALSE(CommitMetadata::parse(text, 1).has_value());
  }
}

}  // namespace penstock::kafka
