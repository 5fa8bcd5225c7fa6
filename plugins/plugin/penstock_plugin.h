/* The interface between Penstock and a sink in a shared library. It is C99.
 *
 * A plugin exports `penstock_plugin`. Penstock batches, retries, finds the bad record, writes dead
 * letters and commits offsets; the plugin only writes. A plugin built against this version works
 * with every later Penstock: structs only ever grow at their ends. */
#ifndef PENSTOCK_PLUGIN_H
#define PENSTOCK_PLUGIN_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming,performance-enum-size): this is C. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PENSTOCK_PLUGIN_VERSION 1

/* Not NUL-terminated. `data` is NULL for null, which in Kafka is not the same as empty. */
typedef struct {
  const char* data;
  size_t size;
} penstock_bytes;

typedef struct {
  penstock_bytes name;
  penstock_bytes value;
} penstock_header;

typedef struct {
  /* The same on every redelivery, so a destination can use it to spot repeats. */
  penstock_bytes id;
  penstock_bytes topic;
  int32_t partition;
  int64_t offset;
  /* Milliseconds since 1970. */
  int64_t timestamp;
  /* The sink's `key` and `body`, in the source's formats. */
  penstock_bytes key;
  penstock_bytes body;
  const penstock_header* headers;
  size_t header_count;
} penstock_record;

typedef struct {
  const char* name;
  const char* value;
} penstock_option;

/* All its strings are NUL-terminated, and valid until `close`. */
typedef struct {
  const char* sink_name;
  /* The pipeline file's folder, where relative paths should start. */
  const char* folder;
  /* The sink's `options`. */
  const penstock_option* options;
  size_t option_count;
} penstock_setup;

enum {
  /* All records are durable. */
  PENSTOCK_OK = 0,
  /* A record is at fault, and always will be. It becomes a dead letter. */
  PENSTOCK_REJECTED = 1,
  /* Another try may work. A record that keeps failing while others pass becomes a dead letter. */
  PENSTOCK_TRANSIENT = 2,
  /* The destination is down. Penstock waits, and blames no record. */
  PENSTOCK_UNAVAILABLE = 3,
  /* Another try would prove nothing, as with a wrong option or a failed sync. Penstock stops. */
  PENSTOCK_FATAL = 4
};

/* For the plugin to fill in when it fails. Each field may be left as it is. */
typedef struct {
  /* Short and stable. It becomes `dlq.error.type`. */
  char type[64];
  /* The cause and the remedy. */
  char message[1024];
  /* The index of the record at fault. With -1, Penstock finds it by halving the batch. */
  int64_t record;
  /* How long the destination asked Penstock to wait before the next try. */
  int64_t retry_after_ms;
} penstock_error;

/* Each of the sink's `concurrency` lanes has a writer of its own, which one thread uses at a time.
 * `open` and `write` return one of the verdicts above. */
typedef struct {
  /* PENSTOCK_PLUGIN_VERSION. */
  uint32_t version;
  /* Sets `*writer`. Penstock calls it again after any failure but a fatal one. */
  int (*open)(const penstock_setup* setup, void** writer, penstock_error* error);
  /* Returns within `timeout_ms`. After a failure none of the records count as written, and those
   * that are not at fault are sent again. A partition's records are in order. The records are valid
   * only during the call. */
  int (*write)(void* writer, const penstock_record* const* records, size_t count,
               int64_t timeout_ms, penstock_error* error);
  /* Not called after a crash, so nothing durable may depend on it. */
  void (*close)(void* writer);
} penstock_sink;

__attribute__((visibility("default"))) const penstock_sink* penstock_plugin(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming,performance-enum-size) */

#endif
