#include "kafka/destroy.h"

#include <dlfcn.h>

#include <csetjmp>
#include <cstdlib>
#include <string_view>

#if RD_KAFKA_VERSION >= 0x02030000

void penstock::kafka::destroy_client(rd_kafka_t* client) {
  rd_kafka_destroy_flags(client, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
}

#else

// Before 2.3, the library fails an assertion when it frees a `cooperative-sticky` member that has
// joined its group but has never had an assignment. That is among the last things that it frees: on
// the caller's thread, with its own threads ended and no lock held. So the caller resumes from that
// one assertion, and only the rest of the client's memory is lost. A client that was kept alive
// instead would keep its threads, and could join the group again.

namespace {
thread_local std::jmp_buf* after_destroy = nullptr;
}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
extern "C" [[gnu::noreturn]] void __assert_fail(const char* assertion, const char* file,
                                                unsigned line, const char* function) noexcept {
  if (after_destroy != nullptr &&
      std::string_view{function} == "rd_kafka_sticky_assignor_state_destroy")
    std::longjmp(*after_destroy, 1);
  const auto in_libc =
      reinterpret_cast<decltype(&__assert_fail)>(dlsym(RTLD_NEXT, "__assert_fail"));
  in_libc(assertion, file, line, function);
  std::abort();
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

void penstock::kafka::destroy_client(rd_kafka_t* client) {
  std::jmp_buf resume;
  after_destroy = &resume;
  if (setjmp(resume) == 0) rd_kafka_destroy_flags(client, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
  after_destroy = nullptr;
}

#endif
