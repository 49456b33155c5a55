// Compiled once per instruction set, with MAJOFAST_ISA as the namespace.
#include "green.hpp"
#include "inertia.hpp"
#include "schur.hpp"

namespace majofast::MAJOFAST_ISA {

const general::Kernels general_kernels = {
    kWidth,
    {slices::count, slices::count_precisely},
    slices::green_at_ends,
    slices::green_from_end,
    slices::weigh_charges,
    slices::local_density,
    slices::schur,
};

}  // namespace majofast::MAJOFAST_ISA
