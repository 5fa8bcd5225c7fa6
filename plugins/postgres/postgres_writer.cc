#include "postgres/postgres_writer.h"

#include "base/units.h"
#include "postgres/begin_write.h"
#include "postgres/errors.h"
#include "postgres/loader.h"
#include "postgres/offsets_table.h"
#include "postgres/processed_events.h"
#include "postgres/replayed_items.h"

namespace penstock::postgres {
namespace {

std::unique_ptr<Loader> make_loader(const Target& target, const SinkContext& context) {
  if (!target.sql.empty()) return make_sql_loader(target);
  auto loader = target.children.empty() ? make_table_loader(target) : make_children_loader(target);
  return target.key_cell ? make_truncating_loader(target, context, std::move(loader))
                         : std::move(loader);
}

// Topics have no order among them, so the row that a foreign key needs may be yet to come.
void advise_on_foreign_key(const Target& target, Failure& failure) {
  if (failure.type != "postgres_23503" || failure.verdict != Verdict::rejected) return;
  if (target.foreign_keys == ForeignKeys::wait) {
    failure.retry_for = target.foreign_key_wait;
    failure.message += fmt::format(
        R"(; it waits up to {} ("foreign_key_wait") for the other row. A mirror should set foreign_keys: unchecked)",
        format_duration(target.foreign_key_wait));
  } else {
    failure.message +=
        "; if the other row comes from another topic or partition, set foreign_keys: wait, or for "
        "a mirror foreign_keys: unchecked";
  }
}

class PostgresWriter final : public Writer, public CheckpointWriter {
 public:
  PostgresWriter(Target target, const SinkContext& context, bool replays = false)
      : target_(std::move(target)),
        loader_(make_loader(target_, context)),
        offsets_(target_, context.group()) {
    if (target_.id_cell) processed_.emplace(target_, context.group());
    if (replays) replayed_.emplace(target_, context.group());
  }

  SinkResult<> prepare(Deadline deadline) override { return get_ready({}, deadline); }

  WriteResult write(Batch batch, Deadline deadline) override { return transact({batch}, deadline); }

  SinkResult<Checkpoints> claim(std::span<const CheckpointUpdate> partitions,
                                Deadline deadline) override {
    if (auto connected = connect(); !connected) return std::unexpected(connected.error());
    auto claimed = offsets_.claim(*connection_, partitions, deadline);
    disconnect_if_unavailable(claimed);
    return claimed;
  }

  SinkResult<Checkpoints> read(std::span<const CheckpointUpdate> partitions,
                               Deadline deadline) override {
    if (auto connected = connect(); !connected) return std::unexpected(connected.error());
    auto stored = offsets_.read(*connection_, partitions, deadline);
    disconnect_if_unavailable(stored);
    return stored;
  }

  SinkResult<WriteProgress> write(const CheckpointBatch& batch, Deadline deadline) override {
    auto written = transact(batch, deadline);
    if (!written) return std::unexpected(std::move(written.error()));
    return WriteProgress::complete(batch, std::move(*written));
  }

  [[nodiscard]] std::string how_to_forget(const Partition& partition) const override {
    return offsets_.how_to_forget(partition);
  }

 private:
  WriteResult transact(const CheckpointBatch& checkpoint_batch, Deadline deadline) {
    WriteResult written = try_write(checkpoint_batch, true, deadline);
    if (!written && connection_ && connection_->is_usable() &&
        loader_->look_into(*connection_, written.error(), deadline))
      written = try_write(checkpoint_batch, true, deadline);
    if (!written && written.error().verdict == Verdict::rejected && !written.error().item &&
        written.error().refused.empty() && !checkpoint_batch.updates.empty())
      written.error().item = find_bad_part(checkpoint_batch, deadline);
    if (!written && !checkpoint_batch.batch.empty() &&
        checkpoint_batch.batch.front()->message == checkpoint_batch.batch.back()->message &&
        (checkpoint_batch.batch.size() == 1 || !checkpoint_batch.updates.empty()))
      spare_lone_record(written.error());
    for (Failure& failure : written ? std::span{written->failed} : std::span{&written.error(), 1})
      advise_on_foreign_key(target_, failure);
    disconnect_if_unavailable(written);
    return written;
  }

  SinkResult<> connect() {
    if (connection_ && connection_->is_usable()) return {};
    connection_.reset();
    auto opened = Connection::open(target_.connection);
    if (!opened) return std::unexpected(opened.error());
    connection_ = std::move(*opened);
    return {};
  }

  // After a failover, the same address may lead to another server.
  template <class T>
  void disconnect_if_unavailable(const SinkResult<T>& result) {
    if (!result && result.error().verdict == Verdict::unavailable) connection_.reset();
  }

  SinkResult<> get_ready(Batch batch, Deadline deadline) {
    auto ready = connect();
    if (ready && replayed_) ready = replayed_->ensure(*connection_, deadline);
    if (ready && processed_) ready = processed_->maintain(*connection_, deadline);
    return ready ? loader_->get_ready(*connection_, batch, deadline) : ready;
  }

  WriteResult try_write(const CheckpointBatch& checkpoint_batch, bool commits, Deadline deadline) {
    auto done =
        checkpoint_batch.batch.empty() ? connect() : get_ready(checkpoint_batch.batch, deadline);
    if (!done) return std::unexpected(std::move(done.error()));
    done = begin_write(*connection_, target_, deadline);
    if (done && !checkpoint_batch.updates.empty())
      done = offsets_.advance(*connection_, checkpoint_batch.updates, deadline);
    WriteResult written =
        done ? load(checkpoint_batch.batch, deadline) : std::unexpected(done.error());
    // The stored offsets, event ids or replay keys must not cover a record that is left out, so the
    // whole write fails.
    if (written && !written->failed.empty() &&
        (processed_ || replayed_ || !checkpoint_batch.updates.empty()))
      written = std::unexpected(refusal_of(checkpoint_batch.batch, written->failed));
    if (written) done = commits ? connection_->commit(deadline) : check_deferred(deadline);
    connection_->roll_back(deadline);
    return !written || done ? written : std::unexpected(done.error());
  }

  WriteResult load(Batch batch, Deadline deadline) {
    if (!replayed_) return load_new_events(batch, deadline);
    const auto fresh = replayed_->keep_new(*connection_, batch, deadline);
    if (!fresh) return std::unexpected(fresh.error());
    return fresh->in_whole(load_new_events(fresh->batch(), deadline));
  }

  WriteResult load_new_events(Batch batch, Deadline deadline) {
    if (batch.empty()) return Written{};
    if (!processed_) return loader_->load(*connection_, batch, deadline);
    const auto fresh = processed_->keep_new(*connection_, batch, deadline);
    if (!fresh) return std::unexpected(fresh.error());
    return fresh->in_whole(loader_->load(*connection_, fresh->batch(), deadline));
  }

  SinkResult<> check_deferred(Deadline deadline) {
    const auto checked = connection_->run({{"SET CONSTRAINTS ALL IMMEDIATE"}}, deadline);
    if (!checked) return std::unexpected(checked.error());
    return {};
  }

  // The parts of one record commit together, so halving the batch cannot find the bad part. This is
  // a binary search instead: it writes the first n parts, and rolls each try back.
  std::optional<size_t> find_bad_part(const CheckpointBatch& checkpoint_batch, Deadline deadline) {
    const Batch parts = checkpoint_batch.batch;
    if (parts.size() < 2 || parts.front()->message != parts.back()->message) return std::nullopt;
    size_t good = 0;
    for (size_t bad = parts.size(); bad - good > 1;) {
      const size_t middle = (good + bad) / 2;
      const auto tried = try_write({parts.first(middle)}, false, deadline);
      if (!tried && tried.error().verdict != Verdict::rejected) return std::nullopt;
      (tried ? good : bad) = middle;
    }
    return good;
  }

  const Target target_;
  std::unique_ptr<Loader> loader_;
  OffsetsTable offsets_;
  std::optional<ProcessedEvents> processed_;
  std::optional<ReplayedItems> replayed_;
  std::optional<Connection> connection_;
};

}  // namespace

std::unique_ptr<Writer> make_writer(const Target& target, const SinkContext& context) {
  return std::make_unique<PostgresWriter>(target, context);
}

std::unique_ptr<CheckpointWriter> make_checkpoint_writer(const Target& target,
                                                         const SinkContext& context) {
  return std::make_unique<PostgresWriter>(target, context);
}

std::unique_ptr<Writer> make_replay_writer(const Target& target, const SinkContext& context) {
  return std::make_unique<PostgresWriter>(target, context, true);
}

}  // namespace penstock::postgres
