// What the losses share: a `reduction` of none, mean or sum.
#pragma once

#include "infiniop/elementwise/map/map.h"
#include "infiniop/reduce/axes/reduction.h"

#include <infiniop/ops/binary_cross_entropy_with_logits.h>

namespace infini::reduction {

// Each of the reduction's results is a loss. It has no outputs yet; for none, `output` has the shape of its kept axes.
Plan<Args> planSampleLoss(const Device &device, Reduction losses, Named output, int reduction);

// Each term is a loss.
Plan<Args> planTermLoss(const Device &device, const Formula &total, Named output, std::vector<Tensor> inputs,
                        int reduction);

template <class Term> Formula totalOf(const Term &term, int reduction) {
    return {term, Total{.mean = reduction == INFINIOP_REDUCTION_MEAN}};
}

// The same for inputs that must be alike, and a term that is also the elementwise formula of that folder.
Plan<Args> planElementwiseLoss(const Device &device, const Formula &total, std::string_view folder,
                               const elementwise::Formula &term, Named output, std::initializer_list<Named> inputs,
                               int reduction);

template <class Term>
Plan<Args> planElementwiseLoss(const Device &device, std::string_view folder, const Term &term, Named output,
                               std::initializer_list<Named> inputs, int reduction) {
    return planElementwiseLoss(device, totalOf(term, reduction), folder, {term, kFloats}, output, inputs, reduction);
}

} // namespace infini::reduction
