// Weights in F32, a tile of columns at a time, on any device. It agrees with format-device.h but shares no code.
#pragma once

#include "infiniop/elementwise/expr/operations.h"
#include "infiniop/gemm/packed/layouts.h"
#include "infiniop/gemm/packed/packed.h"

namespace infini::packed {

// A sign bit above an exponent with the usual bias and a mantissa. Every code is finite.
Expr decodeMinifloat(const Expr &code, int exponentBits, int mantissaBits);
// These have a NaN.
Expr decodeE4M3(const Expr &bytes);
Buffer decodeE8M0(const Expr &bytes);

// From U8 [..., K / 2] and U8 [..., K / 32] to [..., K].
Buffer dequantizeMxfp4(const Buffer &codes, const Buffer &scales);

// For the packings by rows, in a plan for a Problem or an Expansion.
template <class PlanArgs> class RowDequantizer {
public:
    // Adds the steps that find each row's group.
    RowDequantizer(PlanBuilder<PlanArgs> &plan, const Format &format);

    // [K, columns]. The tile starts at a multiple of kColumnBlock.
    Expr weightsOf(const Slice &columns) const;

private:
    // A member of the run's format.
    template <class Get> Expr ofFormat(Get get) const;

    Expr codesOf(const Slice &columns) const;
    Buffer scalesOf(const Slice &columns) const;
    // Those that are stored.
    Buffer zerosOf(const Slice &columns) const;
    Buffer gatherGrid(const void *Weights::*data, Grid Format::*grid, const Expr &columns) const;

    PlanBuilder<PlanArgs> &plan_;
    Format format_;
    Buffer groups_; // [K]
};

extern template class RowDequantizer<Args>;
extern template class RowDequantizer<Expansion::Args>;

} // namespace infini::packed
