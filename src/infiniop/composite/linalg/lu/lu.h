// The logarithm of a determinant, by LU factorisation with partial pivoting. A back end factors narrow panels, and
// GEMMs do the bulk of the work between them.
#pragma once

#include "infiniop/composite/linalg/lu/panel-device.h"
#include "infiniop/core/device.h"
#include "infiniop/core/tensor.h"

namespace infini::lu {

struct Problem {
    struct Args {
        void *y;
        const void *x;
    };

    const Tensor &x; // Square and not empty, in F32 or F64.
};

struct PanelMethod {
    // How many columns to take from a square of this size, if it has so many.
    std::function<int(int size)> width;
    // Factors a panel, swaps the rows of the other columns to match, and solves for the top `width` rows of those.
    std::function<Plan<PanelArgs>(const Panel &)> plan;
};

// For back ends.
PlanFor<Problem> planInPanels(const Device &device, const Problem &problem, const PanelMethod &method);

} // namespace infini::lu
