#pragma once

#include <array>
#include <deque>
#include <memory>
#include <vector>

#include "delivery/call.h"
#include "delivery/processed_chunk.h"
#include "record/record.h"

namespace penstock {

// One message on its way through the components: decoding, and then the steps.
struct PendingMessage {
  // A component has passed a record, or has rejected one with the next of `letters`.
  struct ComponentResult {
    size_t component_index = 0;
    bool has_passed = false;
  };

  // Keeps what it has allocated.
  void restart(const Message& of);
  // Whether it waits for a call that is not done.
  [[nodiscard]] bool is_waiting() const {
    return !calls.empty() && calls.front() && !calls.front()->is_done;
  }

  const Message* message = nullptr;
  // The first that it has not left.
  size_t component_index = 0;
  // What has arrived at that component, and what has left it.
  std::vector<Record> records;
  std::vector<Record> next_records;
  // At a look-up: how many of `records` have left, and the calls of the next ones. A record that
  // needs none has a null. At decoding: the call for a schema.
  size_t answered = 0;
  std::deque<std::shared_ptr<const Call>> calls;
  // The value's and the key's.
  std::array<std::shared_ptr<const Schema>, 2> schemas;

  std::vector<ComponentResult> results;
  std::vector<DeadLetter> letters;
  uint64_t dropped = 0;
  // The last component that has made several records of one, and how much all may come to.
  std::optional<size_t> splitting_component;
  size_t room = 0;

  // While it waits. It holds no Lua value, so any worker can take it up.
  Document document;
  MemoryCharge charge;
};

// The records of one partition between the consumer and delivery. It is with one `Processor` at a
// time.
class PartitionBacklog {
 public:
  // `wake` is called when a processor that was blocked can go on. Records that wait are charged to
  // `waiting_memory`.
  explicit PartitionBacklog(Wake wake = {}, std::shared_ptr<MemoryAccount> waiting_memory = nullptr)
      : wake_(std::move(wake)),
        waiting_memory_(std::make_shared<MemoryAccount>(std::move(waiting_memory))) {}

  void add(std::shared_ptr<const Chunk> chunk) {
    chunks_.push_back(std::move(chunk));
    is_blocked_ = false;
  }

  [[nodiscard]] bool is_empty() const { return chunks_.empty(); }
  // Nothing more can be done before a wake or another chunk.
  [[nodiscard]] bool is_blocked() const { return is_blocked_; }

 private:
  friend class Processor;

  // The first message that has no pending message yet, or null.
  const Message* unstarted();
  void pop_chunk();

  Wake wake_;
  std::shared_ptr<MemoryAccount> waiting_memory_;
  std::deque<std::shared_ptr<const Chunk>> chunks_;
  // How many of the first chunk's messages are in processed chunks.
  size_t finished_ = 0;
  // Of the messages after those, in order, from the first that has had to wait.
  std::deque<PendingMessage> pending_;
  // Where unstarted() is.
  size_t next_chunk_ = 0;
  size_t next_message_ = 0;
  bool is_blocked_ = false;
};

}  // namespace penstock
