#include "dispatch.hpp"

#include <stdexcept>

namespace majofast {

std::vector<const Kernels*> usable_kernels() {
  std::vector<const Kernels*> usable = {&baseline::kernels};
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    usable.push_back(&avx2::kernels);
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq")) {
      usable.push_back(&avx512::kernels);
    }
  }
#endif
  return usable;
}

const Kernels& kernels_named(const std::string& name) {
  for (const Kernels* kernels : usable_kernels()) {
    if (name == kernels->name) return *kernels;
  }
  throw std::invalid_argument("this processor cannot run the instruction set " + name);
}

const general::Kernels& general_kernels_like([[maybe_unused]] const Kernels& kernels) {
#if defined(__x86_64__)
  if (&kernels == &avx512::kernels) return avx512::general_kernels;
  if (&kernels == &avx2::kernels) return avx2::general_kernels;
#endif
  return baseline::general_kernels;
}

}  // namespace majofast
