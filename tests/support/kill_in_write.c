/* Preloaded into the program, this kills it inside the first write whose data has the text in
 * KILL_AT. With KILL_HALFWAY set, the data is cut in the middle of that text. Without, all of it
 * goes out, and the program dies before it can sync or read an answer. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

/* How much of the data to write before the kill, or 0 if it does not have the text. */
static size_t fatal_size(const void* data, size_t size) {
  const char* text = getenv("KILL_AT");
  const char* found = size == 0 ? NULL : memmem(data, size, text, strlen(text));
  if (found == NULL) return 0;
  return getenv("KILL_HALFWAY") ? (size_t)(found - (const char*)data) + strlen(text) / 2 : size;
}

static void die_if_written(long count) {
  static const char line[] = "killed inside a write\n";
  if (count <= 0) abort();
  syscall(SYS_write, STDERR_FILENO, line, sizeof line - 1);
  kill(getpid(), SIGKILL);
}

/* Files and standard output. */
ssize_t write(int file, const void* data, size_t size) {
  const size_t cut = fatal_size(data, size);
  if (cut > 0) die_if_written(syscall(SYS_write, file, data, cut));
  return syscall(SYS_write, file, data, size);
}

/* libpq and libcurl. */
ssize_t send(int socket, const void* data, size_t size, int flags) {
  const size_t cut = fatal_size(data, size);
  if (cut > 0) die_if_written(sendto(socket, data, cut, flags, NULL, 0));
  return sendto(socket, data, size, flags, NULL, 0);
}

/* librdkafka. */
ssize_t sendmsg(int socket, const struct msghdr* message, int flags) {
  for (size_t i = 0; i < message->msg_iovlen; ++i) {
    struct iovec* piece = &message->msg_iov[i];
    const size_t cut = fatal_size(piece->iov_base, piece->iov_len);
    if (cut == 0) continue;
    struct msghdr sent = *message;
    if (getenv("KILL_HALFWAY")) {
      piece->iov_len = cut;
      sent.msg_iovlen = i + 1;
    }
    die_if_written(syscall(SYS_sendmsg, socket, &sent, flags));
  }
  return syscall(SYS_sendmsg, socket, message, flags);
}

/* The example plugin. It cannot mend half a line, so its batch is cut after that record's line. */
size_t fwrite(const void* data, size_t size, size_t count, FILE* file) {
  flockfile(file);
  const size_t written = (fwrite_unlocked)(data, size, count, file);
  if (fatal_size(data, size * count) > 0)
    die_if_written(fputc('\n', file) != EOF && fflush(file) == 0);
  funlockfile(file);
  return written;
}
