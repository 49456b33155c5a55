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

}  // namespace majofast
