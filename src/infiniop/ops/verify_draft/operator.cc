#include "infiniop/core/operator.h"
#include "infiniop/sort/sample/draft.h"

#include <infiniop/ops/verify_draft.h>

using namespace infini;

namespace {

struct VerifyDraft {
    static constexpr Signature kSignature{
        "verify_draft",        output("tokens"),      output("num_accepted").orAbsent(),
        input("target_probs"), input("draft_tokens"), input("draft_probs").orAbsent(),
        input("rng_state")};
    using Args = sample::Verification::Args;

    static Plan<Args> plan(const Device &device, const Tensor &tokens, const Tensor *num_accepted,
                           const Tensor &target_probs, const Tensor &draft_tokens, const Tensor *draft_probs,
                           const Tensor &rng_state) {
        for (const Named list : {NAMED(tokens), NAMED(num_accepted), NAMED(draft_tokens)})
            requireDtype(list, kIndexTypes);
        for (const Named reals : {NAMED(target_probs), NAMED(draft_probs)}) requireDtype(reals, {kF32});
        requireDtype(NAMED(rng_state), {kI64, INFINI_DTYPE_U64});
        requireRank(NAMED(target_probs), 3, 3);
        sample::requireVocabulary(NAMED(tokens), NAMED(target_probs));
        const int64_t rows = target_probs.shape[0], vocabulary = target_probs.shape[2];
        const int64_t length = widthOf(NAMED(target_probs), 1) - 1;
        REQUIRE(length >= 0, kBadShape, "target_probs is {}; need one position more than a draft has",
                target_probs.shape);
        requireShape(NAMED(tokens), Dims{rows, length + 1}, NAMED(target_probs));
        requireShape(NAMED(num_accepted), Dims{rows}, NAMED(target_probs));
        requireShape(NAMED(draft_tokens), Dims{rows, length}, NAMED(target_probs));
        requireShape(NAMED(draft_probs), Dims{rows, length, vocabulary}, NAMED(target_probs));
        const Tensor states{rng_state.dtype, {rows, 2}, {0, 0}};

        sample::Verification problem{.tokens = tokens,
                                     .target = target_probs,
                                     .drafts = draft_tokens,
                                     .rngState = broadcast(NAMED(rng_state), {"its shape for these drafts", &states}),
                                     .range = indexRange(device, "draft_tokens", 0, vocabulary - 1, kNegativePadding)};
        if (num_accepted != nullptr) problem.accepted = *num_accepted;
        if (draft_probs != nullptr && length > 0) problem.proposal = *draft_probs;
        return sample::planVerification(device, problem);
    }
};

} // namespace

infiniStatus_t
infiniopCreateVerifyDraftDescriptor(infiniopHandle_t handle, infiniopVerifyDraftDescriptor_t *desc_ptr,
                                    infiniopTensorDescriptor_t tokens, infiniopTensorDescriptor_t num_accepted,
                                    infiniopTensorDescriptor_t target_probs, infiniopTensorDescriptor_t draft_tokens,
                                    infiniopTensorDescriptor_t draft_probs, infiniopTensorDescriptor_t rng_state) {
    return create<VerifyDraft>(handle, desc_ptr, tokens, num_accepted, target_probs, draft_tokens, draft_probs,
                               rng_state);
}

infiniStatus_t infiniopGetVerifyDraftWorkspaceSize(infiniopVerifyDraftDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopVerifyDraft(infiniopVerifyDraftDescriptor_t desc, void *workspace, size_t workspace_size,
                                   void *tokens, void *num_accepted, const void *target_probs, const void *draft_tokens,
                                   const void *draft_probs, const void *rng_state, void *stream) {
    return execute<VerifyDraft>(desc, {workspace, workspace_size}, stream, tokens, num_accepted, target_probs,
                                draft_tokens, draft_probs, rng_state);
}

infiniStatus_t infiniopDestroyVerifyDraftDescriptor(infiniopVerifyDraftDescriptor_t desc) { return destroy(desc); }

OPERATOR(VerifyDraft, VerifyDraft::kSignature);
