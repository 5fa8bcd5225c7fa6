#include "postgres/test_write.h"

#include "postgres/begin_write.h"
#include "postgres/loader.h"

namespace penstock::postgres {
namespace {

Target without_definitions(Target target) {
  target.creates_table = false;
  if (target.unknown_fields != UnknownFields::add_columns) return target;
  target.unknown_fields = UnknownFields::ignore;
  // Those fields would get columns, so they are not worth a warning.
  target.log = Logger{target.log.output()};
  target.log.configure(LogLevel::error, LogFormat::text);
  return target;
}

class TestWrite {
 public:
  TestWrite(const Target& target, Connection& connection, Deadline deadline)
      : target_(without_definitions(target)),
        may_create_(target.creates_table),
        loader_(!target_.sql.empty()       ? make_sql_loader(target_)
                : target_.children.empty() ? make_table_loader(target_)
                                           : make_children_loader(target_)),
        connection_(connection),
        deadline_(deadline) {}

  SinkResult<std::vector<Failure>> run(Batch batch) {
    for (size_t i = 0; i < batch.size(); ++i) {
      if (target_.truncates(*batch[i])) continue;
      items_.push_back(batch[i]);
      places_.push_back(i);
    }
    auto done = get_ready();
    if (done && !items_.empty()) done = begin_write(connection_, target_, deadline_);
    if (done && !items_.empty()) done = try_all();
    connection_.roll_back(deadline_);
    if (!done) return std::unexpected(std::move(done.error()));
    return std::move(refusals_);
  }

 private:
  // A record may name a table that does not exist.
  SinkResult<> get_ready() {
    while (!items_.empty()) {
      auto ready = loader_->get_ready(connection_, items_, deadline_);
      const auto item = ready ? std::nullopt : ready.error().item;
      if (!item || may_create_) return ready;
      refusals_.emplace_back(std::move(ready.error())).item = places_.at(*item);
      items_.erase(items_.begin() + static_cast<ptrdiff_t>(*item));
      places_.erase(places_.begin() + static_cast<ptrdiff_t>(*item));
    }
    return {};
  }

  SinkResult<> try_all() {
    auto whole = try_write(items_);
    if (whole || whole.error().verdict != Verdict::rejected) return whole;
    for (size_t i = 0; i < items_.size(); ++i) {
      auto alone = try_write({&items_[i], 1});
      if (alone) continue;
      if (alone.error().verdict != Verdict::rejected) return alone;
      refusals_.emplace_back(std::move(alone.error())).item = places_[i];
    }
    return {};
  }

  SinkResult<> run(const std::vector<Statement>& statements) {
    const auto answers = connection_.run(statements, deadline_);
    return answers ? SinkResult<>{} : std::unexpected(answers.error());
  }

  // What it has written stays for the next try, as it would in a replay.
  SinkResult<> try_write(Batch batch) {
    if (auto saved = run({{"SAVEPOINT tried"}}); !saved) return saved;
    auto written = loader_->load(connection_, batch, deadline_);
    if (written && !written->failed.empty())
      written = std::unexpected(Failure{written->failed.front()});
    auto done = written ? run({{"SAVEPOINT deferred"},
                               {"SET CONSTRAINTS ALL IMMEDIATE"},
                               {"ROLLBACK TO deferred"},
                               {"RELEASE tried"}})
                        : std::unexpected(std::move(written.error()));
    if (done || done.error().verdict != Verdict::rejected) return done;
    auto undone = run({{"ROLLBACK TO tried"}});
    if (undone && batch.size() == 1) loader_->look_into(connection_, done.error(), deadline_);
    if (undone) undone = run({{"ROLLBACK TO tried"}, {"RELEASE tried"}});
    return undone ? done : undone;
  }

  const Target target_;
  const bool may_create_;
  std::unique_ptr<Loader> loader_;
  Connection& connection_;
  Deadline deadline_;
  std::vector<const Item*> items_;
  // Of those items in the caller's batch.
  std::vector<size_t> places_;
  std::vector<Failure> refusals_;
};

}  // namespace

SinkResult<std::vector<Failure>> test_write(const Target& target, Batch batch, Deadline deadline) {
  auto connection = Connection::open(target.connection, deadline);
  if (!connection) return std::unexpected(std::move(connection.error()));
  return TestWrite{target, *connection, deadline}.run(batch);
}

}  // namespace penstock::postgres
