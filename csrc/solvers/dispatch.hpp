#pragma once

#include <string>
#include <vector>

#include "general/kernels/interface.hpp"
#include "kernels/interface.hpp"

namespace majofast {

// The kernels that this processor can run, slowest first.
std::vector<const Kernels*> usable_kernels();

// Throws std::invalid_argument unless `name` is one of them.
const Kernels& kernels_named(const std::string& name);

// The general engine's kernels for the same instruction set
const general::Kernels& general_kernels_like(const Kernels& kernels);

}  // namespace majofast
