// The engine for softmax(q @ k^T) @ v over dense and paged caches. It keeps an online softmax, never the scores.
#pragma once

#include "infiniop/attention/sequences-device.h"
#include "infiniop/core/device.h"
#include "infiniop/core/validate.h"

#include <optional>

namespace infini::attention {

inline constexpr int kMaxHeadDim = 576;
inline constexpr int kMaxValueDim = 512; // Of one pass; wider values take two.

struct ScoreModifier;

// As <infiniop/ops/general_attention.h> has them. Each is off by default.
struct VariantOperands {
    int windowLeft = 0, windowRight = 0, chunk = 0;
    float softcap = 0;
    const Tensor *keyStarts = nullptr; // With them, k and v have an outer extent of 1.
    const Tensor *sinks = nullptr, *kScale = nullptr, *vScale = nullptr;
    std::shared_ptr<const ScoreModifier> modifier = {};
    std::optional<Tensor> lse = {}, mask = {}, treeMask = {}; // Views whose first three axes are those of q.
};

// Attention as an operator describes it. The four main tensors are views of the shape [outer, heads, tokens, headDim].
struct Operands {
    Tensor out, q, k, v;
    Named lengths = {};                  // [sequences]
    const Tensor *tables = nullptr;      // [sequences, W]; without them, each sequence is one page.
    const Tensor *queryStarts = nullptr; // [sequences + 1]; with them, q and out have an outer extent of 1.
    const Tensor *slopes = nullptr;
    float scale;
    bool causal = true;
    // What the tables list. The last two are for one query a sequence, and for at most 2^30 heads in the cache.
    enum { kPages, kSlots, kSlotsAndHeads } listing = kPages;
    VariantOperands variants = {};
};

// The shared validation of dtypes, heads and head sizes. `headAxis` is that of q and of k; their last axis is the
// head dimension.
void requireHeads(Named q, Named k, Named v, int headAxis, bool takesF8 = false);

// The shapes are already checked. Takes any layout but that of a paged cache without dense rows.
Plan<Args> plan(const Device &device, const Operands &operands);

// The shared validation and plan of the two paged operators; only the prefill has `cum_seq_lens_q`.
Plan<Args> planPaged(const Device &device, const Tensor &out, const Tensor &q, const Tensor &k_cache,
                     const Tensor &v_cache, const Tensor &block_tables, const Tensor &seq_lens,
                     const Tensor *cum_seq_lens_q, const Tensor *alibi_slopes, float scale);

struct Problem : Geometry {
    using Args = attention::Args;

    Dtype cacheDtype() const { return has(kF8Cache) ? INFINI_DTYPE_F8 : dtype; }

    Dtype dtype;
    std::shared_ptr<const ScoreModifier> modifier = {};
};

} // namespace infini::attention
