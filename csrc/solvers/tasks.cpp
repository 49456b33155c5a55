#include "tasks.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <exception>
#include <vector>

#include "threads.hpp"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace majofast {
namespace {

using Clock = std::chrono::steady_clock;
constexpr auto kPollInterval = std::chrono::milliseconds(50);

// Wave functions decay through the subnormal range, where arithmetic can be 100 times slower.
class SubnormalMode {
 public:
  explicit SubnormalMode(bool flush) : saved_(read()) {
    write(flush ? saved_ | kFlushBits : saved_ & ~kFlushBits);
  }
  ~SubnormalMode() { write(saved_); }

 private:
#if defined(__x86_64__)
  static constexpr std::uint64_t kFlushBits = 0x8040;
  static std::uint64_t read() { return _mm_getcsr(); }
  static void write(std::uint64_t bits) { _mm_setcsr(static_cast<unsigned>(bits)); }
#elif defined(__aarch64__)
  static constexpr std::uint64_t kFlushBits = 1 << 24;
  static std::uint64_t read() {
    std::uint64_t bits;
    asm volatile("mrs %0, fpcr" : "=r"(bits));
    return bits;
  }
  static void write(std::uint64_t bits) { asm volatile("msr fpcr, %0" : : "r"(bits)); }
#else
  static constexpr std::uint64_t kFlushBits = 0;
  static std::uint64_t read() { return 0; }
  static void write(std::uint64_t) {}
#endif
  std::uint64_t saved_;
};

struct Abandoned {};

}  // namespace

void run_tasks(const Execution& execution, Index tasks,
               const std::function<Worker(const Checkpoint&)>& make_worker) {
  std::atomic<Index> next_task{0}, finished{0};
  std::atomic<bool> failed{false};
  const auto stop_if_failed = [&] {
    if (failed) throw Abandoned{};
  };
  const auto work = [&](const Checkpoint& checkpoint) {
    const SubnormalMode flush(true);
    try {
      const Worker worker = make_worker(checkpoint);
      for (Index task; (task = next_task++) < tasks;) {
        checkpoint();
        worker(task);
        ++finished;
      }
    } catch (const Abandoned&) {
    } catch (...) {
      failed = true;
      throw;
    }
  };

  const auto report = [&] { execution.poll(static_cast<double>(finished) / tasks); };
  auto last_poll = Clock::now();
  const auto poll = [&] {
    stop_if_failed();
    if (Clock::now() - last_poll < kPollInterval) return;
    const SubnormalMode keep(false);  // the caller's signal handlers may run
    report();
    last_poll = Clock::now();
  };

  std::vector<std::future<void>> helpers;
  helpers.reserve(execution.threads);
  try {
    for (Index k = 1; k < std::min<Index>(execution.threads, tasks); ++k) {
      helpers.push_back(
          on_another_thread(std::packaged_task<void()>([&] { work(stop_if_failed); })));
    }
    work(poll);
    for (auto& helper : helpers) {
      while (!ends_within(helper, kPollInterval)) report();
      helper.get();
    }
  } catch (...) {
    failed = true;
    for (auto& helper : helpers) {
      if (helper.valid()) helper.wait();
    }
    throw;
  }
}

}  // namespace majofast
