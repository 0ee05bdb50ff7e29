// Rejection sampling of drafts, as ops/verify_draft.h describes it.
#pragma once

#include "infiniop/sort/sample/sample.h"

namespace infini::sample {

struct Verification {
    struct Args {
        void *tokens, *accepted;
        const void *target, *drafts, *proposal, *rngState;
    };

    Tensor tokens, target, drafts, rngState;
    IndexRange range;
    std::optional<Tensor> accepted = {}, proposal = {};

    int64_t rows() const { return target.shape[0]; }
    int64_t length() const { return drafts.shape[1]; }
    int64_t vocabulary() const { return target.shape[2]; }
};

// Takes any strides. A back end gets dense rows along the vocabulary.
Plan<Verification::Args> planVerification(const Device &device, Verification problem);

} // namespace infini::sample
