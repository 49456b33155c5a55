// Compiled once per instruction set, with MAJOFAST_ISA as the namespace and the name.
#include "banded.hpp"
#include "inertia.hpp"
#include "lanczos.hpp"
#include "local_density.hpp"
#include "rational.hpp"
#include "slopes.hpp"
#include "transfer.hpp"
#include "visibility.hpp"

#define MAJOFAST_QUOTE(word) #word
#define MAJOFAST_NAME(word) MAJOFAST_QUOTE(word)

namespace majofast::MAJOFAST_ISA {

const Kernels kernels = {
    MAJOFAST_NAME(MAJOFAST_ISA),
    kWidth,
    {count<Vec, true>, count<Vec, false>, count<DoubleDouble, false>},
    parity,
    lanczos_pass,
    iterate_inverse,
    transfer,
    self_energy,
    visibility,
    scatter,
    scatter_with_slopes,
    local_density,
    fit_rational,
    sum_numerators,
};

}  // namespace majofast::MAJOFAST_ISA
