#include "infiniop/devices/cpu/amx.h"

#ifdef __x86_64__
#include "common/cpu/prefetch.h"

#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <utility>

namespace infini::cpu {
namespace {

constexpr int kSide = AmxTiles::kSide;

HWY_INLINE LaneMatrix from(const LaneMatrix &matrix, int64_t row, int64_t column) {
    return {static_cast<const char *>(matrix.data) + row * matrix.pitch + column * 4, matrix.pitch};
}

// In assembly, since the intrinsics would need a target of their own.
template <int kTile> HWY_INLINE void loadTile(const LaneMatrix &tile) {
    asm volatile("tileloadd (%0,%1,1), %%tmm%c2" ::"r"(tile.data), "r"(tile.pitch), "i"(kTile) : "memory");
}

template <int kTile> HWY_INLINE void storeTile(const LaneMatrix &tile) {
    asm volatile("tilestored %%tmm%c2, (%0,%1,1)" ::"r"(tile.data), "r"(tile.pitch), "i"(kTile) : "memory");
}

template <int kTile> HWY_INLINE void zeroTile() { asm volatile("tilezero %%tmm%c0" ::"i"(kTile)); }

template <bool kBytes, int kAcc, int kLeft, int kRight> HWY_INLINE void addTileProduct() {
    if constexpr (kBytes) {
        asm volatile("tdpbusd %%tmm%c0, %%tmm%c1, %%tmm%c2" ::"i"(kRight), "i"(kLeft), "i"(kAcc));
    } else {
        asm volatile("tdpbf16ps %%tmm%c0, %%tmm%c1, %%tmm%c2" ::"i"(kRight), "i"(kLeft), "i"(kAcc));
    }
}

// The accumulators of kDown x kAcross tiles come first in the registers, then the tiles of a, and then those of b.
template <bool kBytes, int kDown, int kAcross, int kAcc>
HWY_INLINE void addStep(const LaneMatrix &a, const LaneMatrix &b) {
    constexpr int kRow = kAcc / kAcross, kColumn = kAcc % kAcross;
    constexpr int kLeft = kDown * kAcross + kRow, kRight = kDown * kAcross + kDown + kColumn;
    if constexpr (kColumn == 0) loadTile<kLeft>(from(a, kRow * kSide, 0));
    if constexpr (kRow == 0) loadTile<kRight>(from(b, 0, kColumn * kSide));
    addTileProduct<kBytes, kAcc, kLeft, kRight>();
}

template <bool kBytes, int kDown, int kAcross, int... kAccs>
HWY_INLINE void multiplyBlock(const AmxGemm &gemm, int64_t row, int64_t column,
                              std::integer_sequence<int, kAccs...> /*accumulators*/) {
    const auto tileOf = [&](const LaneMatrix &matrix, int acc) {
        return from(matrix, row + acc / kAcross * kSide, column + acc % kAcross * kSide);
    };
    if (gemm.start.data != nullptr) {
        (loadTile<kAccs>(tileOf(gemm.start, kAccs)), ...);
    } else {
        (zeroTile<kAccs>(), ...);
    }
    for (int64_t step = 0; step < gemm.steps; step += kSide)
        (addStep<kBytes, kDown, kAcross, kAccs>(from(gemm.a, row, step), from(gemm.b, step, column)), ...);
    (storeTile<kAccs>(tileOf({gemm.acc, gemm.accPitch}, kAccs)), ...);
}

template <bool kBytes, int kDown, int kAcross> void multiplyBlock(AmxGemm gemm, int64_t row, int64_t column) {
    multiplyBlock<kBytes, kDown, kAcross>(gemm, row, column, std::make_integer_sequence<int, kDown * kAcross>());
}

template <bool kBytes> void multiplyTiles(const AmxGemm &gemm) {
    if (gemm.columns > 2 * kSide && gemm.columns <= 3 * kSide) {
        for (int64_t row = 0; row < gemm.rows; row += kSide) multiplyBlock<kBytes, 1, 3>(gemm, row, 0);
        return;
    }
    constexpr void (*kBlocks[2][2])(AmxGemm, int64_t,
                                    int64_t) = {{&multiplyBlock<kBytes, 1, 1>, &multiplyBlock<kBytes, 1, 2>},
                                                {&multiplyBlock<kBytes, 2, 1>, &multiplyBlock<kBytes, 2, 2>}};
    for (int64_t row = 0; row < gemm.rows; row += 2 * kSide) {
        for (int64_t column = 0; column < gemm.columns; column += 2 * kSide)
            kBlocks[gemm.rows - row > kSide ? 1 : 0][gemm.columns - column > kSide ? 1 : 0](gemm, row, column);
    }
}

} // namespace

bool mayUseAmx() {
    static const bool may = [] {
        constexpr unsigned kBf16TilesAndBytes = 1U << 22 | 1U << 24 | 1U << 25;
        constexpr int kRequestPermission = 0x1023, kTileData = 18;
        unsigned a = 0, b = 0, c = 0, d = 0;
        return __get_cpuid_count(7, 0, &a, &b, &c, &d) != 0 && (d & kBf16TilesAndBytes) == kBf16TilesAndBytes &&
               syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
    }();
    return may;
}

AmxTiles::AmxTiles(bool holds) : areHeld_(holds) {
    struct alignas(64) Configuration {
        std::array<uint8_t, 16> palette{1};
        std::array<uint16_t, 16> rowBytes{64, 64, 64, 64, 64, 64, 64, 64};
        std::array<uint8_t, 16> rows{16, 16, 16, 16, 16, 16, 16, 16};
    };
    static constexpr Configuration kWholeTiles{};
    if (!holds) return;
    asm volatile("sttilecfg %0" : "=m"(previous_));
    asm volatile("ldtilecfg %0" ::"m"(kWholeTiles));
}

AmxTiles::~AmxTiles() {
    // llama.cpp configures each thread's tiles only once. If there was no configuration, this releases them.
    if (areHeld_) asm volatile("ldtilecfg %0" ::"m"(previous_));
}

// NOLINTBEGIN(readability-convert-member-functions-to-static)
void AmxTiles::multiplyPairs(const AmxGemm &gemm) const { multiplyTiles<false>(gemm); }
void AmxTiles::multiplyBytes(const AmxGemm &gemm) const { multiplyTiles<true>(gemm); }
// NOLINTEND(readability-convert-member-functions-to-static)

} // namespace infini::cpu
#else
namespace infini::cpu {

bool mayUseAmx() { return false; }
AmxTiles::AmxTiles(bool /*holds*/) : areHeld_(false) {}
AmxTiles::~AmxTiles() = default;
void AmxTiles::multiplyPairs(const AmxGemm & /*gemm*/) const {}
void AmxTiles::multiplyBytes(const AmxGemm & /*gemm*/) const {}

} // namespace infini::cpu
#endif
