#include "infiniop/gemm/packed/marlin.h"

#include "infiniop/elementwise/check/check.h"

namespace infini::packed {
namespace {

// Checks an optional tensor, unless it is absent.
void requireOptional(Named operand, Dtype dtype, const Dims &shape, Named source) {
    if (operand.tensor != nullptr && !operand.tensor->empty()) requireTensor(operand, dtype, shape, source);
}

// The zero point of a type without stored ones, or else 0. The id's second byte is the width, and the bias follows
// from bit 17 on.
int zeroOf(const MarlinArgs &args, int bits) {
    constexpr int64_t kUnsigned = int64_t{1} << 50;
    const auto idOf = [](int64_t width, bool biased) {
        return kUnsigned | width << 8 | (biased ? int64_t{1} << (16 + width) : 0);
    };
    const int64_t width = args.type >> 8 & 0xFF;
    const bool biased = (width == 4 || width == 8) && args.type == idOf(width, true);
    if (!biased && args.type != idOf(4, false) && args.type != idOf(8, false)) {
        const bool known = args.type == 0x4000000010300 || args.type == 0x4000000010700 ||
                           args.type == 0xa000000010304 || args.type == 0x2000000010102;
        fail(known ? INFINI_STATUS_NOT_IMPLEMENTED : kBadParam,
             "b_q_type_id is {:#x}; need uint4, uint8, uint4b8 or uint8b128", args.type);
    }
    REQUIRE(width == bits, kBadParam, "b_q_type_id has codes of {} bits, but the shape of b has {}", width, bits);
    REQUIRE(biased == (args.b_zeros == nullptr), kBadParam, "b_q_type_id is {:#x}, which {} b_zeros", args.type,
            biased ? "takes no" : "needs");
    return biased ? 1 << (bits - 1) : 0;
}

void admit(const MarlinArgs &args) {
    REQUIRE(!args.hasFloatZeros, INFINI_STATUS_NOT_IMPLEMENTED, "is_zp_float is not supported");
    REQUIRE(args.a_scales == nullptr, kBadParam, "a_scales is not NULL, but 8-bit activations are not supported");
    REQUIRE(args.global_scales == nullptr, kBadParam, "global_scales is not NULL, but FP4 is not supported");
    requireAligned("b_bias", args.b_bias, 2);
    requireAligned("b_zeros", args.b_zeros, 4);
    requireAligned("g_idx", args.g_idx, 4);
    requireAligned("perm", args.perm, 4);
}

Format formatOf(const MarlinOperands &operands) {
    const auto &[out, a, b, b_scales, b_bias, b_zeros, g_idx, perm] = operands;
    for (const Named operand : {NAMED(out), NAMED(a), NAMED(b), NAMED(b_scales)}) requireRank(operand, 2, 2);
    requireDtype(NAMED(a), kHalves);
    requireSameDtype(NAMED(a), {NAMED(out), NAMED(b_scales)});
    requireDtype(NAMED(b), {kI32});
    const int sizeK = widthOf(NAMED(a), 1);
    const int columns = widthOf(NAMED(out), 1);
    REQUIRE(sizeK > 0 && sizeK % 16 == 0 && columns % 64 == 0, kBadShape,
            "a is {} and out is {}; need K a positive multiple of 16, and N a multiple of 64", a.shape, out.shape);
    requireShape(NAMED(out), Dims{a.shape[0], columns}, NAMED(a));
    const int bits = b.shape[1] == int64_t{4} * columns ? 8 : 4;
    REQUIRE(b.shape == Dims({sizeK / 16, int64_t{columns} * bits / 2}), kBadShape,
            "b is {}; K = {} and N = {} need [K / 16, 2N] for 4 bits or [K / 16, 4N] for 8", b.shape, sizeK, columns);
    const int groups = widthOf(NAMED(b_scales), 0);
    const bool listsGroups = g_idx != nullptr && !g_idx->empty();
    REQUIRE(groups > 0 && (sizeK % groups == 0 || listsGroups), kBadShape,
            "b_scales has {} groups, which do not divide K = {}", groups, sizeK);
    requireShape(NAMED(b_scales), Dims{groups, columns}, NAMED(out));
    requireDense({NAMED(b), NAMED(b_scales)});
    requireOptional(NAMED(b_bias), out.dtype, Dims{columns}, NAMED(out));
    requireOptional(NAMED(b_zeros), kI32, Dims{groups, columns / 32 * bits}, NAMED(b_scales));
    for (const Named list : {NAMED(g_idx), NAMED(perm)}) requireOptional(list, kI32, Dims{sizeK}, NAMED(a));
    return {.packing = Packing::kMarlin,
            .bits = bits,
            .sizeK = sizeK,
            .columns = columns,
            .groups = groups,
            .groupSize = std::max(sizeK / groups, 1),
            .scales = {realTypeOf(a.dtype), columns, 1}};
}

} // namespace

Plan<MarlinArgs> planMarlinGemm(const Device &device, const MarlinOperands &operands) {
    Problem problem{{.format = formatOf(operands), .permutesBias = true}};
    const Format format = problem.format;
    if (operands.out.empty()) return {};

    problem.mayListGroups = operands.g_idx != nullptr && !operands.g_idx->empty();
    // Only a run's pointers tell whether the columns of a are reordered.
    problem.permutationRange = indexRange(device, "perm", 0, format.sizeK - 1);
    const auto checkGroups =
        indices::planCheck(device, indexRange(device, "g_idx", 0, format.groups - 1), indices::kInt32, format.sizeK);
    const Plan<Args> gemm = plan(device, operands.out, operands.a, problem);

    return {std::max(checkGroups.workspace, gemm.workspace), [=](const MarlinArgs &given, Context context) {
                admit(given);
                Format actual = format;
                actual.zero = zeroOf(given, format.bits);
                const bool reorders = given.perm != nullptr;
                // Only the order that perm gives is known to make the groups equal runs.
                const bool hasEqualGroups = format.groups == 1 || (reorders && given.isKFull);
                const auto *groups = static_cast<const int *>(hasEqualGroups ? nullptr : given.g_idx);
                REQUIRE(groups != nullptr || format.sizeK % format.groups == 0, kBadParam,
                        "{} groups do not divide K = {}; need g_idx, and with a perm is_k_full false", format.groups,
                        format.sizeK);
                checkGroups.run(groups, context);
                gemm.run({.y = given.out,
                          .x = given.a,
                          .weights = {given.b, given.b_scales, given.b_zeros, groups},
                          .bias = given.b_bias,
                          .format = &actual,
                          .permutation = static_cast<const int *>(given.perm)},
                         context);
            }};
}

PlanFor<Repacking> planRepacking(const Device &device, const Tensor &output, const Tensor &input, const Tensor *perm,
                                 Packing from, int64_t num_bits, bool forBytes) {
    REQUIRE(num_bits == 4 || num_bits == 8, kBadParam, "num_bits is {}; need 4 or 8", num_bits);
    requireDtype(NAMED(input), {kI32});
    requireSameDtype(NAMED(input), {NAMED(output)});
    requireRank(NAMED(input), 2, 2);
    const int64_t perWord = 32 / num_bits;
    const int sizeK = extentOf("rows", widthOf(NAMED(input), 0) * (from == Packing::kGptq ? perWord : 1));
    const int columns = extentOf("columns", widthOf(NAMED(input), 1) * (from == Packing::kAwq ? perWord : 1));
    REQUIRE(sizeK % (forBytes ? 32 : 16) == 0 && columns % 64 == 0, kBadShape,
            "input is {}, so K = {} and N = {}; need multiples of {} and 64", input.shape, sizeK, columns,
            forBytes ? 32 : 16);
    requireShape(NAMED(output), Dims{sizeK / 16, int64_t{16} * columns / perWord}, NAMED(input));
    requireOptional(NAMED(perm), kI32, Dims{sizeK}, NAMED(input));
    requireDense({NAMED(output), NAMED(input)});
    if (output.empty()) return {};
    auto repack = planOn(device, Repacking{{from, static_cast<int>(num_bits), sizeK, columns},
                                           forBytes ? Packing::kMarlinForBytes : Packing::kMarlin});
    const bool permutes = perm != nullptr && !perm->empty();
    const auto check =
        indices::planCheck(device, indexRange(device, "perm", 0, sizeK - 1), indices::kInt32, permutes ? sizeK : 0);
    return {std::max(check.workspace, repack.workspace), [=](const Repacking::Args &args, Context context) {
                REQUIRE(!permutes || args.rows != nullptr, kNullPointer, "perm is NULL, but it had a descriptor");
                check.run(args.rows, context);
                repack.run({args.y, args.codes, permutes ? args.rows : nullptr}, context);
            }};
}

} // namespace infini::packed
