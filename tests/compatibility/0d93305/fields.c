/* A plugin that writes down every field of the interface, so that a moved one shows. */
#include <inttypes.h>
#include <penstock_plugin.h>
#include <stdio.h>

#define TEXT(bytes) (int)(bytes).size, (bytes).data

static int fields_open(const penstock_setup* setup, void** writer, penstock_error* error) {
  (void)error;
  char path[4096];
  (void)snprintf(path, sizeof path, "%s/%s-%s-%s", setup->folder, setup->sink_name,
                 setup->options[0].name, setup->options[setup->option_count - 1].value);
  *writer = fopen(path, "a");
  return *writer == NULL ? PENSTOCK_FATAL : PENSTOCK_OK;
}

static int fields_write(void* writer, const penstock_record* const* records, size_t count,
                        int64_t timeout_ms, penstock_error* error) {
  if (timeout_ms <= 0) return PENSTOCK_FATAL;
  for (size_t i = 0; i < count; ++i) {
    if (records[i]->header_count > 0) continue;
    (void)snprintf(error->type, sizeof error->type, "no_headers");
    (void)snprintf(error->message, sizeof error->message, "it has none");
    error->record = (int64_t)i;
    return PENSTOCK_REJECTED;
  }
  for (size_t i = 0; i < count; ++i) {
    const penstock_record* each = records[i];
    (void)fprintf(writer, "%.*s|%.*s|%d|%" PRId64 "|%" PRId64 "|%.*s|%.*s=%.*s|%.*s\n",
                  TEXT(each->id), TEXT(each->topic), each->partition, each->offset, each->timestamp,
                  TEXT(each->key), TEXT(each->headers[0].name), TEXT(each->headers[0].value),
                  TEXT(each->body));
  }
  return fflush(writer) == 0 ? PENSTOCK_OK : PENSTOCK_FATAL;
}

static void fields_close(void* writer) { (void)fclose(writer); }

const penstock_sink* penstock_plugin(void) {
  static const penstock_sink sink = {PENSTOCK_PLUGIN_VERSION, fields_open, fields_write,
                                     fields_close};
  return &sink;
}
