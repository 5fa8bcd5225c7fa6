/* A sink plugin that appends each record to a file, as its id, a space and its body.
 *
 *   cc -shared -fPIC journal.c -o journal.so
 */
#include <errno.h>
#include <penstock_plugin.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int fail(penstock_error* error, int verdict, const char* type, const char* message) {
  (void)snprintf(error->type, sizeof error->type, "%s", type);
  (void)snprintf(error->message, sizeof error->message, "%s", message);
  return verdict;
}

static int journal_open(const penstock_setup* setup, void** writer, penstock_error* error) {
  if (setup->option_count != 1 || strcmp(setup->options[0].name, "file") != 0)
    return fail(error, PENSTOCK_FATAL, "journal_options", "the journal takes one option, \"file\"");
  const char* name = setup->options[0].value;
  char path[4096];
  (void)snprintf(path, sizeof path, "%s/%s", name[0] == '/' ? "" : setup->folder, name);
  *writer = fopen(path, "a");
  if (*writer == NULL) return fail(error, PENSTOCK_UNAVAILABLE, "journal_open", strerror(errno));
  return PENSTOCK_OK;
}

static int journal_write(void* writer, const penstock_record* const* records, size_t count,
                         int64_t timeout_ms, penstock_error* error) {
  (void)timeout_ms;
  /* Look first, so that a rejected batch leaves nothing behind. */
  for (size_t i = 0; i < count; ++i) {
    const penstock_bytes body = records[i]->body;
    if (body.data != NULL && memchr(body.data, '\n', body.size) == NULL) continue;
    error->record = (int64_t)i;
    return fail(error, PENSTOCK_REJECTED, "journal_line", "the body is not one line");
  }
  FILE* file = writer;
  for (size_t i = 0; i < count; ++i) {
    (void)fprintf(file, "%.*s ", (int)records[i]->id.size, records[i]->id.data);
    (void)fwrite(records[i]->body.data, 1, records[i]->body.size, file);
    (void)fputc('\n', file);
  }
  /* PENSTOCK_OK lets the offsets be committed, so the data must be on the disk by then. */
  if (fflush(file) != 0 || ferror(file) || fsync(fileno(file)) != 0)
    return fail(error, PENSTOCK_FATAL, "journal_write", strerror(errno));
  return PENSTOCK_OK;
}

static void journal_close(void* writer) { (void)fclose(writer); }

const penstock_sink* penstock_plugin(void) {
  static const penstock_sink sink = {PENSTOCK_PLUGIN_VERSION, journal_open, journal_write,
                                     journal_close};
  return &sink;
}
