#include "infiniop/core/loop.h"
#include "infiniop/devices/nvidia/nest.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

namespace infini {
namespace {

TEST(Loop, MergesWhatEveryOperandAllows) {
    const Dims shape{2, 3, 1, 4};
    EXPECT_EQ(Loop(shape, {Dims{12, 4, 0, 1}, Dims{12, 4, 0, 1}}).rank(), 1);
    EXPECT_EQ(Loop(shape, {Dims{1, 2, 0, 6}, Dims{1, 2, 0, 6}}).rank(), 1);
    EXPECT_EQ(Loop(shape, {Dims{12, 4, 0, 1}, Dims{0, 0, 0, 1}}).rank(), 2);
    EXPECT_EQ(Loop(shape, {Dims{12, 4, 0, 1}, Dims{1, 2, 0, 6}}).rank(), 3);
}

TEST(Tensor, OverlapAgreesWithEnumeration) {
    std::mt19937 random(0);
    const auto draw = [&](int least, int most) { return std::uniform_int_distribution<int64_t>(least, most)(random); };
    for (int trial = 0; trial < 20'000; ++trial) {
        const Tensor tensor{kF32, {draw(2, 4), draw(2, 4), draw(2, 4)}, {draw(-20, 20), draw(-20, 20), draw(-20, 20)}};
        const Loop loop(tensor.shape, {tensor.strides});
        std::set<int64_t> offsets;
        Cursor cursor(loop, 0);
        for (int64_t i = 0; i < loop.count(); ++i, cursor.next()) offsets.insert(cursor[0]);
        ASSERT_EQ(tensor.overlapsItself(), std::ssize(offsets) < loop.count())
            << toString(tensor.shape) << toString(tensor.strides);
    }
}

TEST(Divisor, IsExactBelow2To63) {
    std::mt19937_64 random(0);
    for (int trial = 0; trial < 200'000; ++trial) {
        const auto value = static_cast<int64_t>(std::max<uint64_t>(random() >> (1 + random() % 63), 1));
        const Divisor divisor = nvidia::divisorOf(value);
        const int64_t multiple = static_cast<int64_t>(random() >> 1) / value * value;
        for (const int64_t n : {multiple, std::max<int64_t>(multiple - 1, 0), INT64_MAX}) {
            const auto high = static_cast<uint64_t>(static_cast<unsigned __int128>(n) * 2 * divisor.multiplier >> 64);
            ASSERT_EQ(high >> divisor.shift, n / value) << n << " / " << value;
        }
    }
}

} // namespace
} // namespace infini
