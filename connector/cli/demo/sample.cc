#include "cli/demo/sample.h"

#include <fmt/format.h>

#include <array>
#include <fstream>
#include <random>

#include "embedded_files.h"

namespace penstock::cli {
namespace {

std::string make_order(int number, std::minstd_rand& random) {
  constexpr std::array statuses{"paid", "paid", "paid", "placed", "shipped"};
  constexpr std::array countries{"DE", "FR", "NL", "SE"};
  std::string items;
  for (auto count = 1 + random() % 3; count > 0; --count) {
    const auto sku = random() % 1000;
    items += fmt::format(R"({{"sku":"SKU-{:03}","qty":{},"price_cents":{}}},)", sku,
                         1 + random() % 4, 199 + sku * 10);
  }
  items.pop_back();
  const auto customer = random() % 500;
  std::string order = fmt::format(
      R"({{"order_id":"o-{:05}","status":"{}","customer":{{"id":{},"email":"c{}@example.com"}},"country":"{}","items":[{}]}})",
      number, number % 20 == 0 ? "test" : statuses.at(random() % statuses.size()), customer,
      customer, countries.at(customer % countries.size()), items);
  switch (number % 1000) {
    case 123:
      return order.substr(0, order.size() / 2);
    case 456:
      return order.replace(order.find("order_id"), 5, "ordr");
    case 789:
      return order.replace(order.find(R"("qty":)") + 6, 1, R"("many")");
    default:
      return order;
  }
}

std::ofstream create(const std::filesystem::path& path) {
  std::ofstream file;
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file.open(path);
  return file;
}

}  // namespace

void write_sample(const std::filesystem::path& folder) {
  constexpr int orders = 2000;
  create(folder / "orders.yaml") << embedded::demo_pipeline << std::flush;
  create(folder / "orders.lua") << embedded::demo_script << std::flush;
  std::ofstream input = create(folder / "orders.jsonl");
  std::minstd_rand random{1};
  for (int number = 1; number <= orders; ++number) input << make_order(number, random) << '\n';
  input.flush();
}

}  // namespace penstock::cli
