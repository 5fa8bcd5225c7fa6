#include "plugin/plugin_writer.h"

#include <algorithm>
#include <cstring>
#include <deque>
#include <filesystem>

#include "base/text.h"

namespace penstock::plugin {
namespace {

penstock_bytes to_bytes(const NullableBytes& bytes) {
  if (!bytes) return {};
  return {bytes->empty() ? "" : bytes->data(), bytes->size()};
}

// A plugin may have filled the whole array, with no NUL at its end.
std::string text_in(std::span<const char> array, const char* fallback) {
  const std::string text =
      printable({array.data(), strnlen(array.data(), array.size())}, array.size());
  return text.empty() ? fallback : text;
}

// `count` is the number of records in the write, or 0 for `open`.
Failure to_failure(int verdict, const penstock_error& error, size_t count) {
  if (verdict < PENSTOCK_REJECTED || verdict > PENSTOCK_FATAL)
    return {Verdict::fatal, "plugin_error",
            fmt::format("the plugin returned {}, which is no verdict; correct it", verdict)};
  Failure failure = Failure::down(text_in(error.type, "plugin_error"),
                                  text_in(error.message, "the plugin gave no reason"));
  if (verdict == PENSTOCK_FATAL) failure.verdict = Verdict::fatal;
  if (error.retry_after_ms > 0) failure.wait = std::min(Duration{error.retry_after_ms}, forever);
  if (count == 0 || verdict == PENSTOCK_UNAVAILABLE || verdict == PENSTOCK_FATAL) return failure;
  failure.verdict = verdict == PENSTOCK_REJECTED ? Verdict::rejected : Verdict::transient;
  failure.blameless = false;
  if (error.record >= 0 && std::cmp_less(error.record, count)) failure.item = error.record;
  return failure;
}

class PluginWriter final : public Writer {
 public:
  PluginWriter(const penstock_sink& table, std::string sink_name, config::Value settings)
      : table_(table),
        sink_name_(std::move(sink_name)),
        settings_(std::move(settings)),
        folder_(std::filesystem::absolute(settings_.where.file).parent_path()) {
    for (const config::Value& option : settings_.children)
      options_.push_back({option.key.c_str(), option.text.c_str()});
    setup_ = {sink_name_.c_str(), folder_.c_str(), options_.data(), options_.size()};
  }
  PluginWriter(const PluginWriter&) = delete;
  PluginWriter& operator=(const PluginWriter&) = delete;
  ~PluginWriter() override {
    if (is_open_) table_.close(writer_);
  }

  SinkResult<> prepare(Deadline /*deadline*/) override {
    if (is_open_) return {};
    penstock_error error{.record = -1};
    const int verdict = table_.open(&setup_, &writer_, &error);
    is_open_ = verdict == PENSTOCK_OK;
    return is_open_ ? SinkResult<>{} : std::unexpected(to_failure(verdict, error, 0));
  }

  WriteResult write(Batch batch, Deadline deadline) override {
    if (auto ready = prepare(deadline); !ready) return std::unexpected(ready.error());
    std::deque<Held> held;
    std::vector<const penstock_record*> records;
    records.reserve(batch.size());
    for (const Item* item : batch) records.push_back(&held.emplace_back(*item).record);
    penstock_error error{.record = -1};
    const int verdict =
        table_.write(writer_, records.data(), records.size(), milliseconds_until(deadline), &error);
    if (verdict == PENSTOCK_OK) return Written{};
    return std::unexpected(to_failure(verdict, error, records.size()));
  }

 private:
  // A record, and what it points to.
  struct Held {
    explicit Held(const Item& item) : id(record_id(*item.message, item.part)) {
      for (size_t i = 2; i < item.cells.size(); i += 2)
        headers.push_back({to_bytes(item.cells[i].text()), to_bytes(item.cells[i + 1].nullable())});
      const Message& message = *item.message;
      record = {.id = to_bytes(id),
                .topic = to_bytes(message.partition->topic),
                .partition = message.partition->number,
                .offset = message.offset,
                .timestamp = message.timestamp,
                .key = to_bytes(item.cells[0].nullable()),
                .body = to_bytes(item.cells[1].nullable()),
                .headers = headers.data(),
                .header_count = headers.size()};
    }

    std::string id;
    std::vector<penstock_header> headers;
    penstock_record record{};
  };

  const penstock_sink& table_;
  std::string sink_name_;
  // The entries of `options`, which `options_` points into.
  config::Value settings_;
  std::string folder_;
  std::vector<penstock_option> options_;
  penstock_setup setup_{};
  void* writer_ = nullptr;
  bool is_open_ = false;
};

}  // namespace

std::unique_ptr<Writer> make_writer(const penstock_sink& table, const std::string& sink_name,
                                    const config::Value& options) {
  return std::make_unique<PluginWriter>(table, sink_name, options);
}

}  // namespace penstock::plugin
