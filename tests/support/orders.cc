#include "support/orders.h"

#include "base/files.h"
#include "base/text.h"

namespace penstock {
namespace {

// The last three fail in one sink only.
enum class Flaw : uint8_t {
  end_drain_at,
  not_utf8,
  no_id,
  no_items,
  negative_total,
  long_country,
  refused_by_http,
  none
};

Flaw flaw_of(int number) {
  return number % 100 == 7 ? static_cast<Flaw>(number / 100 % 7) : Flaw::none;
}
bool is_test(int number) { return number % 20 == 0; }

// Where an order's dead letter must come from, if it must have one.
std::string failing_component(int number) {
  constexpr std::array components{"source",    "source",    "totals", "totals",
                                  "reporting", "reporting", "search", ""};
  return components.at(std::to_underlying(flaw_of(number)));
}

int number_in(const std::string& text) { return std::stoi(text.substr(text.find("o-") + 2, 9)); }

}  // namespace

std::string make_order(int number) {
  const Flaw flaw = flaw_of(number);
  const std::string order = fmt::format(
      R"({{"{}":"o-{:09}","status":"{}","placed_at":"2026-03-15T18:42:42.042Z","customer":{{"id":{},"email":"c@example.com"}},)"
      R"("shipping":{{"country":"{}","city":"{}"}},"{}":[{{"sku":"A","qty":{},"price_cents":1599}}],"note":"{}"}})",
      flaw == Flaw::no_id ? "id" : "order_id", number, is_test(number) ? "test" : "paid",
      number % 977, flaw == Flaw::long_country ? "Germany" : "DE",
      flaw == Flaw::not_utf8 ? "M\xFCnchen" : "München", flaw == Flaw::no_items ? "lines" : "items",
      flaw == Flaw::negative_total ? -1 : 2, flaw == Flaw::refused_by_http ? "refuse" : "");
  return flaw == Flaw::end_drain_at ? order.substr(0, 60) : order;
}

OrdersScenario::OrdersScenario()
    : receiver([](const Receiver::Request& request) {
        return Receiver::Response{request.body.contains("refuse") ? 422 : 200};
      }),
      pipeline(source_file("configs/orders.yaml")) {
  database(read_file(source_file("configs/orders.sql"), MiB).value() +
           "ALTER TABLE orders DROP CONSTRAINT orders_pkey");
}

void OrdersScenario::produce(int count) {
  std::vector<std::string> orders;
  for (; count > 0; --count) orders.push_back(make_order(produced++));
  live.produce(orders);
}

std::unique_ptr<Program> OrdersScenario::start(const std::vector<std::string>& flags) const {
  std::vector<std::string> command{PENSTOCK_PROGRAM, "run", pipeline};
  command.insert(command.end(), flags.begin(), flags.end());
  return std::make_unique<Program>(command,
                                   Environment{{"BROKERS", live.brokers},
                                               {"TOPIC", live.topic},
                                               {"GROUP", live.group},
                                               {"DATABASE_URL", database.url()},
                                               {"MODE", "insert"},
                                               {"SEARCH_URL", receiver.url()},
                                               {"ARCHIVE", live.scratch.path("out.jsonl")}});
}

OrdersScenario::Audit OrdersScenario::audit() const {
  Audit audit;
  const auto compare = [&](const std::vector<std::string>& found, const auto& is_expected) {
    std::vector<size_t> counts(produced);
    for (const std::string& text : found) ++counts.at(number_in(text));
    for (int number = 0; number < produced; ++number) {
      if (!is_expected(number)) {
        audit.unexpected += counts[number];
      } else if (counts[number] == 0) {
        ++audit.lost;
      } else {
        audit.repeated += counts[number] - 1;
      }
    }
  };
  const auto belongs_in = [](const std::string& sink) {
    return [sink](int number) {
      return !is_test(number) && flaw_of(number) >= Flaw::negative_total &&
             failing_component(number) != sink;
    };
  };
  compare(database("SELECT order_id FROM orders WHERE total_cents = 3198"),
          belongs_in("reporting"));
  compare(receiver.accepted(), belongs_in("search"));
  compare(live.output(), belongs_in("archive"));

  std::vector<std::string> lettered;
  for (const TestRecord& letter : live.letters()) {
    const int number = number_in(letter.value.value_or(""));
    if (letter.value != make_order(number) ||
        letter.header("dlq.component") != failing_component(number))
      ++audit.unexpected;
    lettered.push_back(letter.value.value_or(""));
  }
  compare(lettered, [](int number) { return flaw_of(number) != Flaw::none; });
  return audit;
}

}  // namespace penstock
