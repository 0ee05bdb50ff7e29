#include "common/footprint.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

namespace {

struct StridedView {
    int elementBytes;
    int64_t start;
    std::vector<int64_t> shape, strides;

    std::set<int64_t> bytes() const {
        std::set<int64_t> all;
        for (int i = 0; i < elementBytes; ++i) all.insert(start + i);
        for (size_t d = 0; d < shape.size(); ++d) {
            std::set<int64_t> repeated;
            for (const int64_t byte : all) {
                for (int64_t i = 0; i < shape[d]; ++i) repeated.insert(byte + i * strides[d] * elementBytes);
            }
            all = repeated;
        }
        return all;
    }

    bool overlaps(const StridedView &other) const {
        static const char kOrigin[1 << 12] = {};
        const char *middle = kOrigin + (1 << 11);
        return infini::Footprint(elementBytes, shape, strides)
            .overlaps(middle + start, {other.elementBytes, other.shape, other.strides}, middle + other.start);
    }
};

} // namespace

TEST(Footprint, AgreesWithEnumeration) {
    std::mt19937 random(1);
    const auto draw = [&](int least, int most) { return std::uniform_int_distribution(least, most)(random); };
    const auto anyView = [&] {
        StridedView view{1 << draw(0, 2), draw(-60, 60)};
        for (int d = draw(0, 3); d > 0; --d) {
            view.shape.push_back(draw(0, 30) == 0 ? 0 : draw(1, 4));
            view.strides.push_back(draw(-12, 12));
        }
        return view;
    };
    int overlapping = 0;
    for (int trial = 0; trial < 100000; ++trial) {
        const StridedView a = anyView(), b = anyView();
        const std::set<int64_t> ofA = a.bytes();
        const bool shares = std::ranges::any_of(b.bytes(), [&](int64_t byte) { return ofA.contains(byte); });
        ASSERT_EQ(a.overlaps(b), shares) << "in trial " << trial;
        overlapping += shares ? 1 : 0;
    }
    EXPECT_GT(overlapping, 10000);
}

TEST(Footprint, DecidesLargeInterleavedLayouts) {
    constexpr int64_t kMany = 100'000'000;
    EXPECT_FALSE((StridedView{4, 0, {kMany}, {2}}.overlaps({4, 4, {kMany / 2}, {4}})));
    EXPECT_FALSE((StridedView{4, 0, {kMany}, {4}}.overlaps({4, 4, {kMany}, {6}})));
    EXPECT_TRUE((StridedView{4, 0, {kMany}, {4}}.overlaps({4, 8, {kMany}, {6}})));
    // The keys and the values of a token-major cache, and heads that alternate within its tokens.
    const StridedView keys{2, 0, {kMany, 8, 16, 128}, {16 * 8 * 256, 256, 8 * 256, 1}};
    EXPECT_FALSE(keys.overlaps({2, 256, keys.shape, keys.strides}));
    EXPECT_TRUE(keys.overlaps({2, 258, keys.shape, keys.strides}));
}
