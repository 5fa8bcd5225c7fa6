#pragma once

#include <string>

#include "delivery/policy.h"
#include "delivery/processed_chunk.h"
#include "sink/failure.h"

namespace penstock {

// Hears what delivery does, for logs and totals. It must not call back. The dead-letter topic is
// told of as a null sink.
class DeliveryObserver {
 public:
  virtual ~DeliveryObserver() = default;

  virtual void on_read(const RecordCounts& /*counts*/) {}
  virtual void on_delivered(const SinkPolicy& /*sink*/, size_t /*items*/,
                            const Written& /*written*/) {}
  // The sink has the offsets from `start` up to `next` already.
  virtual void on_ahead(const SinkPolicy& /*sink*/, const Partition& /*partition*/,
                        Offset /*start*/, Offset /*next*/) {}
  // The failed write will be tried again, whole or in pieces.
  virtual void on_retry(const SinkPolicy& /*sink*/, Batch /*batch*/, const Failure& /*failure*/) {}
  virtual void on_call_retry(const SinkPolicy& /*service*/, const std::string& /*record*/,
                             const Failure& /*failure*/) {}
  // At the start, and whenever it changes.
  virtual void on_concurrency(const SinkPolicy& /*destination*/, size_t /*limit*/) {}
  // The letter is durable.
  virtual void on_dead_letter(const DeadLetter& /*letter*/) {}
  // For each failed try of an outage. `lasted` is 0 for the first.
  virtual void on_outage(const SinkPolicy* /*sink*/, const Failure& /*failure*/,
                         Duration /*lasted*/) {}
  virtual void on_recovery(const SinkPolicy* /*sink*/, Duration /*lasted*/) {}
};

}  // namespace penstock
