#include "infiniop/devices/cpu/device.h"
#include "infiniop/devices/primitives_only.h"
#include "infiniop/elementwise/expr/operations.h"

#include <gtest/gtest.h>

namespace infini {
namespace {

using Integers = std::vector<int64_t>;

struct Pair {
    void *y;
    const void *x;
    int64_t number;
};

// Plans y = f(x) on the primitives alone, and runs it on a workspace that starts poisoned.
class Composition : public testing::Test {
protected:
    Buffer input(const Dims &shape) { return plan.argument(plan.args.x, kI64, shape); }

    Integers run(const Expr &value, const Integers &x = {}, int64_t number = 0) {
        assign(plan.argument(plan.args.y, kI64, value.shape()), value);
        const Plan<Pair> finished = plan.finish();
        workspace = finished.workspace;
        std::vector<char> memory(workspace + kWorkspaceAlignment, -1);
        Integers y(product(value.shape()));
        const auto skipped = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(memory.data()) % kWorkspaceAlignment);
        finished.run({y.data(), x.data(), number}, {advance(memory.data(), skipped), nullptr});
        return y;
    }

    std::unique_ptr<Device> device = withPrimitivesOnly(std::make_unique<cpu::Device>(0));
    PlanBuilder<Pair> plan{*device};
    size_t workspace = 0;
};

TEST_F(Composition, TemporariesShareMemoryWhenTheirLivesDoNotMeet) {
    constexpr int64_t kCount = 1 << 20;
    Buffer value = evaluate(iota(plan, kCount), kI64);
    for (int i = 0; i < 9; ++i) value = evaluate(value.flipped(0) + 1, kI64);
    EXPECT_EQ(run(value.slice(0, 0, 2)), (Integers{kCount + 8, kCount + 7}));
    EXPECT_GE(workspace, 2 * 8 * kCount);
    EXPECT_LT(workspace, 3 * 8 * kCount);
}

TEST_F(Composition, ALoopKeepsWhatItsNextTurnReads) {
    const Buffer x = input({7});
    const Buffer weight = evaluate(iota(plan, 1) + 10, kI64);
    const Buffer y = plan.temporaryLike(x);
    plan.forEachTile(7, 3, [&](const Slice &tile) {
        const Buffer weighted = evaluate(x.slice(0, tile) * weight, kI64);
        const Buffer later = evaluate(weighted + positionsOf(tile), kI64); // Would take the place of a dead `weight`.
        assign(y.slice(0, tile), later);
    });
    EXPECT_EQ(run(y, {1, 2, 3, 4, 5, 6, 7}), (Integers{10, 21, 32, 43, 54, 65, 76}));
}

TEST_F(Composition, ScalarsAndConditionsComeFromTheRun) {
    const Buffer y = evaluate(input({2}) * plan.scalar(&Pair::number), kI64);
    plan.when([](const Pair &args) { return args.number > 5; }, [&] { assign(y, -y); });
    plan.when([](const Pair &args) { return args.number < 5; }, [&] { assign(y, y + 1); });
    EXPECT_EQ(run(y, {1, 2}, 3), (Integers{4, 7}));
}

TEST_F(Composition, BitsAndRemainders) {
    const Buffer x = input({2});
    EXPECT_EQ(run((((x << 40) | 6) ^ 3) + ((x >> 1) & 7) * 100 + x % 4 * 10, {5, -3}),
              (Integers{(5LL << 40) + 215, -(3LL << 40) + 615}));
}

TEST_F(Composition, ReductionsAndScans) {
    const Buffer x = input({2, 3});
    const Expr value = sumAlong(x, 0, kI64) * 1000 + rowMax(x) * 100 + scanAlong(primitives::Scan::kSum, x, 1, kI64);
    EXPECT_EQ(run(value, {1, 2, 3, 6, 5, 4}), (Integers{7301, 7303, 7306, 7606, 7611, 7615}));
}

TEST_F(Composition, SortsAreStableAndPutNanLast) {
    const Buffer x = input({5});
    const Buffer reals = evaluate(where(equal(x, 9), math::sqrt(-1 + 0 * x), x * 0.5), kBF16);
    EXPECT_EQ(run(argsort(sortKeyOf(reals)), {9, 2, -4, 2, 0}), (Integers{2, 4, 1, 3, 0}));
}

TEST_F(Composition, GathersClampAndFollowAnyStrides) {
    const Buffer x = input({3, 2}).flipped(0);
    EXPECT_EQ(run(gather(x, {iota(plan, 4) * 2 - 1}), {1, 2, 3, 4, 5, 6}), (Integers{5, 6, 3, 4, 1, 2, 1, 2}));
}

TEST_F(Composition, ScattersKeepTheirOrderAndSkipWhatIsOutside) {
    const Buffer index = input({5});
    const Buffer y = evaluate(iota(plan, 3, 1) * 0 + iota(plan, 3) * 0, kI64);
    scatter(primitives::Scatter::kAssign, y.select(1, 0), {index}, iota(plan, 5) + 1);
    scatter(primitives::Scatter::kAdd, y.select(1, 1), {index}, iota(plan, 5) + 1);
    scatter(primitives::Scatter::kStore, y, {index, 2}, index + 7);
    EXPECT_EQ(run(y, {2, -1, 2, 3, 0}), (Integers{5, 5, 7, 0, 0, 0, 3, 4, 9}));
}

TEST_F(Composition, GathersFromAddresses) {
    const Integers far{1, 2, 3};
    const auto address = reinterpret_cast<int64_t>(far.data());
    EXPECT_EQ(run(gatherFromAddresses(input({2}), kI64, 2), {address + 8, address}), (Integers{2, 3, 1, 2}));
}

TEST_F(Composition, ProductsBroadcastTheirBatches) {
    const Buffer x = evaluate(input({2, 1, 1, 2}), kF32);
    const Buffer w = evaluate(iota(plan, 2, 2) + iota(plan, 2, 1) * 10, kF32);
    EXPECT_EQ(run(matmul(x, w, kF32), {1, 2, 3, 4}), (Integers{20, 23, 40, 47}));
}

TEST_F(Composition, AnIndexInUseMustBeInRange) {
    const Buffer x = input({3});
    require(indexRange(*device, "x", 0, 4, kNegativePadding), x, iota(plan, 3) > 0);
    try {
        run(x, {9, -1, 5});
        FAIL();
    } catch (const Error &error) {
        EXPECT_STREQ(error.what(), "x holds 5; need 0 to 4");
    }
}

} // namespace
} // namespace infini
