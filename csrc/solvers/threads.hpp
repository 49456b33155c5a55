// Threads that outlive their work by a moment, so that a loop of short calls starts them once.
#pragma once

#include <chrono>
#include <future>

namespace majofast {

// Runs `work` on another thread. Unlike `std::async`'s, this future's destructor does not wait.
std::future<void> on_another_thread(std::packaged_task<void()> work);

// Whether the work ended in time. Sleeps only after a moment, since waking up is slow.
bool ends_within(const std::future<void>& work, std::chrono::milliseconds limit);

}  // namespace majofast
