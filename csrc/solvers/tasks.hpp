// Runs independent tasks on threads, and stops them all when one fails or the caller asks.
#pragma once

#include <functional>

#include "kernels/interface.hpp"

namespace majofast {

// Long work calls this often; it throws when the work must stop.
using Checkpoint = std::function<void()>;

struct Execution {
  const Kernels& kernels;
  int threads;
  // Gets the share of the tasks that is done, about 20 times a second, on the calling thread only.
  std::function<void(double)> poll;
};

using Worker = std::function<void(Index task)>;

// Each thread makes one worker, which owns that thread's scratch memory.
void run_tasks(const Execution& execution, Index tasks,
               const std::function<Worker(const Checkpoint&)>& make_worker);

}  // namespace majofast
