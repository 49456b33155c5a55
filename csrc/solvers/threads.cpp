#include "threads.hpp"

#include <pthread.h>

#include <atomic>
#include <mutex>
#include <thread>
#include <vector>

namespace majofast {
namespace {

using Clock = std::chrono::steady_clock;
using Work = std::packaged_task<void()>;

// Longer than Python takes between two calls, and too short to burden a busy machine.
constexpr auto kMoment = std::chrono::microseconds(200);

struct Lobby {
  std::mutex mutex;
  std::vector<Work> offers;
  std::atomic<int> offered{0};
  int waiting = 0;

  // The next work, or none after a moment.
  Work wait() {
    const auto deadline = Clock::now() + kMoment;
    std::unique_lock lock(mutex);
    ++waiting;
    while (offers.empty() && Clock::now() < deadline) {
      lock.unlock();
      while (offered == 0 && Clock::now() < deadline) std::this_thread::yield();
      lock.lock();
    }
    --waiting;
    if (offers.empty()) return {};
    Work work = std::move(offers.back());
    offers.pop_back(), --offered;
    return work;
  }
};

// Never destroyed, as a thread may wait in it while the program exits. A forked child has none of
// the waiting threads, so it gets a new one.
Lobby* lobby = new Lobby;
[[maybe_unused]] const int renewed = pthread_atfork(nullptr, nullptr, [] { lobby = new Lobby; });

void serve(Work work) {
  for (; work.valid(); work = lobby->wait()) work();
}

}  // namespace

std::future<void> on_another_thread(Work work) {
  auto done = work.get_future();
  const std::lock_guard lock(lobby->mutex);
  if (lobby->waiting > lobby->offered) {
    lobby->offers.push_back(std::move(work)), ++lobby->offered;
  } else {
    std::thread(serve, std::move(work)).detach();
  }
  return done;
}

bool ends_within(const std::future<void>& work, std::chrono::milliseconds limit) {
  const auto within = [&](auto time) { return work.wait_for(time) == std::future_status::ready; };
  for (const auto deadline = Clock::now() + kMoment; Clock::now() < deadline;) {
    if (within(std::chrono::seconds(0))) return true;
    std::this_thread::yield();
  }
  return within(limit);
}

}  // namespace majofast
