#include "base/arena.h"
#include "base/clock.h"
#include "base/decimal.h"
#include "base/digest.h"
#include "base/machine.h"
#include "base/secrets.h"
#include "base/text.h"
#include "base/units.h"
#include "record/message.h"
#include "record/number.h"
#include "support/scratch.h"
#include "support/test.h"

namespace penstock {

TEST_CASE("texts differ if any one byte does", "[base]") {
  for (size_t size = 0; size < 20; ++size) {
    const std::string text(size, 'a');
    CHECK(is_same_text(text, std::string(size, 'a')));
    CHECK_FALSE(is_same_text(text, text + 'a'));
    for (size_t at = 0; at < size; ++at)
      CHECK_FALSE(is_same_text(text, std::string{text}.replace(at, 1, "b")));
  }
}

TEST_CASE("a decimal is spelled exactly, whatever its length", "[base]") {
  for (const std::string digits :
       {"0", "-1", "36028797018963967", "-36028797018963968", "36028797018963968",
        "-9223372036854775808", "9223372036854775808", "-18446744073709551616"})
    CHECK(spell_decimal(to_twos_complement(digits), 0) == digits);
  CHECK(spell_decimal("", 2) == "0.00");
}

TEST_CASE("a keyed hash owes nothing to the key before it", "[base]") {
  const std::string empty = hex(hmac("sha256", "", ""));
  CHECK(empty.starts_with("b613679a0814d9ec"));
  // RFC 4231, the second case.
  CHECK(
      hex(hmac("sha256", "Jefe", "what do ya want for nothing?")).starts_with("5bdcc146bf60754e"));
  CHECK(hex(hmac("sha256", {}, "")) == empty);
  CHECK(hmac("sha512", "k", "").size() == 64);
  CHECK_THROWS(hmac("none", "k", ""));
}

TEST_CASE("a time keeps its zeros, and a year of any length", "[base]") {
  using namespace std::chrono;
  const auto new_year = [](int number) { return sys_seconds{sys_days{year{number} / 1 / 1}}; };
  CHECK(format_date_and_time(new_year(987) + 61s, 5, 9) == "0987-01-01T00:01:01.000000005");
  CHECK(format_time(new_year(1970) - 1us) == "1969-12-31T23:59:59.999999Z");
  CHECK(format_time(new_year(10'000) + 20ms) == "10000-01-01T00:00:00.020Z");
}

TEST_CASE("a cleared arena keeps a little memory, and no more", "[base]") {
  Arena arena;
  for (const size_t size : {10U, 1500U, 1500U, 100'000U, 10U}) {
    const std::string text(size, 'x');
    const std::string_view first = arena.copy(text);
    CHECK(arena.copy("second") == "second");
    CHECK(first == text);
    arena.clear();
    CHECK(arena.capacity() <= 4 * KiB);
  }
}

TEST_CASE("durations and sizes need a unit", "[base]") {
  CHECK(parse_duration("200ms") == 200ms);
  CHECK(parse_duration("1.5 s") == 1500ms);
  CHECK(parse_duration("1h30m") == 90min);
  CHECK(parse_duration("0") == 0ms);
  CHECK(parse_size("64MiB") == 64 * 1024 * 1024);
  CHECK(parse_size("1.5MB") == 1'500'000);
  for (const char* text : {"", "30", "-1s", "1x", "s", "1,5s", "infs", "1e3s", "99999999999999d"})
    CHECK_FALSE(parse_duration(text));
  CHECK_FALSE(parse_size("64"));
  CHECK(format_duration(90min) == "90m");
  CHECK(format_size(64 * MiB) == "64MiB");
  CHECK(count_of(1'200'034, "record") == "1,200,034 records");
}

TEST_CASE("times are read in their common spellings, and UTC if they name no zone", "[base]") {
  for (const char* text :
       {"2023-11-14T22:13:20.123Z", "2023-11-15T00:13:20.123+02:00", "2023-11-14 22:13:20.123",
        "2023-11-14t17:13:20,123-0500", "2023-11-14 23:13:20.123000000 +01"}) {
    CHECK(format_time(parse_time(text).value()) == "2023-11-14T22:13:20.123Z");
  }
  CHECK(format_time(parse_time("1969-12-31T23:59:59.000001").value()) ==
        "1969-12-31T23:59:59.000001Z");
  for (const char* text :
       {"", "2023-02-30", "01/02/2024", "2023-11-14T25:00", "2023-11-14T10", "2023-11-14x"})
    CHECK_FALSE(parse_time(text));
}

TEST_CASE("record data cannot become a log line or a terminal escape", "[base]") {
  CHECK(printable("a\nb\x1b[2J\xC2\x9B\xE9 München", 100) ==
        R"(a\x0ab\x1b[2J\xc2\x9b\xe9 München)");
  CHECK(printable("üüüü", 3) == "üü...");
}

TEST_CASE("passwords in connection strings are kept out of messages", "[base]") {
  const Secrets secrets;
  secrets.remember_credentials_in(
      "postgresql://app:p%40ss-one@db/shop?sslpassword=pass-two&sslmode=require");
  secrets.remember_credentials_in("host=db password='pass three' user=application");
  CHECK(secrets.redact("p%40ss-one pass-two pass three require application") ==
        "*** *** *** require application");
}

TEST_CASE("a number is a double only if that gives its digits back", "[base]") {
  CHECK(exact_double("19.90") == 19.9);
  CHECK(exact_double("0.10000000000000001") == 0.1);
  CHECK(exact_double("0.0") == 0.0);
  for (const char* text :
       {"1e400", "1e-400", "0.1234567890123456789", "9007199254740993.0", "100000000000000000000"})
    CHECK_FALSE(exact_double(text));
  CHECK(exact_integer("1E3") == 1000);
  CHECK(exact_integer("-9007199254740993.00") == -9007199254740993);
  CHECK_FALSE(exact_integer("1.5"));
  CHECK_FALSE(exact_integer("1e99999999999999999999"));
  CHECK(compare_numbers("1e30", "1000000000000000000000000000000") == 0);
  CHECK(compare_numbers("-1e30", "-1000000000000000000000000000001") > 0);
}

TEST_CASE("the usable cores follow the lowest limit of a cgroup and those above it", "[base]") {
  const Scratch root;
  const size_t all = usable_cores(root.path());
  CHECK(all >= 1);
  root.write("proc/self/cgroup", "0::/pods/one\n");
  root.write("sys/fs/cgroup/pods/one/cpu.max", "max 100000\n");
  CHECK(usable_cores(root.path()) == all);
  root.write("sys/fs/cgroup/pods/cpu.max", "150000 100000\n");
  CHECK(usable_cores(root.path()) == std::min<size_t>(all, 2));
  root.write("sys/fs/cgroup/pods/cpu.max", "25000 100000\n");
  CHECK(usable_cores(root.path()) == 1);

  root.write("proc/self/cgroup", "5:memory:/other\n4:cpu,cpuacct:/one\n");
  root.write("sys/fs/cgroup/cpu/one/cpu.cfs_period_us", "100000\n");
  root.write("sys/fs/cgroup/cpu/one/cpu.cfs_quota_us", "-1\n");
  CHECK(usable_cores(root.path()) == all);
  root.write("sys/fs/cgroup/cpu/one/cpu.cfs_quota_us", "100000\n");
  CHECK(usable_cores(root.path()) == 1);
}

TEST_CASE("partitions are listed in ranges", "[base]") {
  CHECK(to_string({{"b", 1}, {"a", 7}, {"a", 0}, {"a", 1}, {"a", 2}}) == "a [0-2, 7], b [1]");
}

}  // namespace penstock
