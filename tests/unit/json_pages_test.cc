// A document that reads a record in pages must act as one that indexes all of it at once.

#include <array>
#include <random>

#include "record/document.h"
#include "support/test.h"

namespace penstock {
namespace {

constexpr std::array names{"a", "b", "", "\\u0061", "long name", "q\\\"]"};

std::string random_json(std::mt19937& random, int depth, bool has_breaks) {
  constexpr std::array scalars{"1", "-2.50e3", "true", "false", "null", R"("")", R"("a ,]}\"\\")"};
  const auto space = [&] { return std::array{"", " ", has_breaks ? "\n" : ""}[random() % 3]; };
  if (depth == 0 || random() % 4 == 0) return scalars[random() % scalars.size()];
  const bool is_object = random() % 2 == 0;
  std::string text = is_object ? "{" : "[";
  for (size_t left = random() % (depth == 1 ? 40 : 5); left > 0; --left) {
    text += space();
    if (is_object) text += fmt::format(R"("{}"{}:)", names[random() % names.size()], space());
    text += random_json(random, depth - 1, has_breaks && random() % 2 == 0);
    text += space();
    if (left > 1) text += ',';
  }
  return text + space() + (is_object ? '}' : ']');
}

// All that is seen while reading, editing and copying at random places.
std::string exercise(Document& document, const std::string& text, unsigned seed) {
  const auto parsed = document.parse_record(text);
  if (!parsed) return parsed.error();
  std::mt19937 random{seed};
  std::string seen;
  std::vector<NodeId> roots{*parsed};
  for (int round = 0; round < 8; ++round) {
    NodeId node = roots[random() % roots.size()];
    while (document.is_container(node) && !document.members(node).empty() && random() % 4 != 0) {
      const size_t index = random() % document.members(node).size();
      const Member member = document.members(node)[index];
      seen += member.name;
      if (document.is(node, Kind::object))
        seen += fmt::to_string(document.position(node, member.name).value());
      if (!document.is_container(member.value)) break;
      node = member.value;
    }
    const unsigned action = random() % 6;
    if (action == 0) roots.push_back(document.clone(node, GiB).value());
    if (action == 1 && document.is(node, Kind::object))
      document.set(node, "a", document.make_number(int64_t{round}));
    if (action == 1 && document.is(node, Kind::array)) document.append(node, {}, no_node);
    if (action == 2 && document.is(node, Kind::array) && !document.members(node).empty())
      document.remove(node, 0);
    seen += document.field_text(node, action == 3 ? "absent" : "b");
  }
  for (const NodeId root : roots) document.write(root, seen).value();
  return seen;
}

}  // namespace

TEST_CASE("pages change nothing that is read, written or refused", "[json]") {
  for (unsigned seed = 0; seed < 1500; ++seed) {
    std::mt19937 random{seed};
    std::string text = random_json(random, 3, seed % 2 == 0);
    if (seed % 5 == 0) text[random() % text.size()] = "x,]}\":"[random() % 6];
    Document whole;
    Document paged{std::array{0U, 3U, 20U, 60U}[random() % 4]};
    CAPTURE(seed, text);
    REQUIRE(exercise(paged, text, seed) == exercise(whole, text, seed));
  }
}

TEST_CASE("reading one member of a large record indexes one page", "[json]") {
  std::string text = "[0";
  for (int i = 1; i < 500'000; ++i) text += ",1";
  text += "]";
  Document document;
  const NodeId array = document.parse_record(text).value();
  CHECK(document.members(array).size() == 500'000);
  CHECK(document.text(document.members(array)[400'000].value) == "1");
  CHECK(document.total_memory() < text.size());

  // A script may read all of its record within its limit, but not all of any number of copies.
  const auto read_all = [&](NodeId node) {
    for (size_t i = 0; i < 500'000; i += 1000) std::ignore = document.members(node)[i];
  };
  read_all(array);
  CHECK(document.memory() < 10 * KiB);
  for (int copy = 0; copy < 2; ++copy) read_all(document.clone(array, GiB).value());
  CHECK(document.memory() > 20 * MiB);
}

}  // namespace penstock
