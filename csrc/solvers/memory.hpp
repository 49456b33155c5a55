// Large, uninitialised work space.
#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <memory>

#include "kernels/interface.hpp"

namespace majofast {

// Touching small pages for the first time, and finding them again, would take as long as the
// algebra.
inline void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t kPage = 4096;
  const auto aligned = (reinterpret_cast<std::uintptr_t>(memory) / kPage + 1) * kPage;
  if (bytes > 1024 * kPage) madvise(reinterpret_cast<void*>(aligned), bytes - kPage, MADV_HUGEPAGE);
#endif
}

// Memory for a kernel, aligned to cache lines.
class Scratch {
 public:
  explicit Scratch(Index doubles) : lines_(new Line[doubles / 8 + 1]) {
    prefer_huge_pages(lines_.get(), doubles * sizeof(double));
  }
  double* data() const { return reinterpret_cast<double*>(lines_.get()); }

 private:
  struct alignas(64) Line {
    double values[8];
  };
  std::unique_ptr<Line[]> lines_;
};

}  // namespace majofast
