// Compiled once per instruction set, with MAJOFAST_ISA as the namespace and the name.
#include "cholesky.hpp"
#include "lanczos.hpp"
#include "orthogonal.hpp"
#include "scattering.hpp"
#include "zero_modes.hpp"

#define MAJOFAST_QUOTE(word) #word
#define MAJOFAST_NAME(word) MAJOFAST_QUOTE(word)

namespace majofast::MAJOFAST_ISA {

const Kernels kernels = {
    MAJOFAST_NAME(MAJOFAST_ISA),
    kWidth,
    kBatch,
    count<Vec>,
    count<DoubleDouble>,
    eliminate<Vec, true>,
    factor_orthogonal,
    lanczos_pass,
    carry_zero_modes,
    scatter,
};

}  // namespace majofast::MAJOFAST_ISA
