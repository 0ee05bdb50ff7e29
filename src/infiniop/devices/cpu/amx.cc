#include "infiniop/devices/cpu/amx.h"

#ifdef __x86_64__
#include "common/cpu/prefetch.h"

#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

namespace infini::cpu {
namespace {

// Three accumulators side by side, the three tiles of the panel above them, and two of x that take turns.
constexpr int kAccTile = 0, kPanelTile = 3, kRowsTile = 6, kTileFloats = 16;
constexpr int64_t kLineBytes = AmxTiles::kColumns * sizeof(float);

// In assembly, since the intrinsics would need a target of their own.
template <int kTile> void loadTile(const float *first, int64_t pitchBytes) {
    asm volatile("tileloadd (%0,%1,1), %%tmm%c2" ::"r"(first), "r"(pitchBytes), "i"(kTile) : "memory");
}

template <int kColumn> void startTile(const float *acc, bool adds) {
    if (adds) return loadTile<kAccTile + kColumn>(acc + kColumn * kTileFloats, kLineBytes);
    asm volatile("tilezero %%tmm%c0" ::"i"(kAccTile + kColumn));
}

template <int kColumn> void storeTile(float *acc) { // NOLINT(readability-non-const-parameter)
    asm volatile("tilestored %%tmm%c2, (%0,%1,1)" ::"r"(acc + kColumn * kTileFloats), "r"(kLineBytes),
                 "i"(kAccTile + kColumn)
                 : "memory");
}

template <int kTurn, int kColumn> void addTileProduct(const float *panel) {
    loadTile<kPanelTile + kColumn>(panel + kColumn * kTileFloats, kLineBytes);
    asm volatile("tdpbf16ps %%tmm%c0, %%tmm%c1, %%tmm%c2" ::"i"(kPanelTile + kColumn), "i"(kRowsTile + kTurn),
                 "i"(kAccTile + kColumn));
}

template <int kTurn> void addTileSteps(const float *x, int64_t pitch, const float *panel, const float *later) {
    loadTile<kRowsTile + kTurn>(x, pitch * static_cast<int64_t>(sizeof(float)));
    addTileProduct<kTurn, 0>(panel);
    addTileProduct<kTurn, 1>(panel);
    addTileProduct<kTurn, 2>(panel);
#pragma GCC unroll 16
    for (int row = 0; row < AmxTiles::kRows; ++row) prefetchLine<kToFirstLevel>(later + row * pitch);
}

} // namespace

bool mayUseAmx() {
    static const bool may = [] {
        constexpr unsigned kBf16AndTiles = 1U << 22 | 1U << 24;
        constexpr int kRequestPermission = 0x1023, kTileData = 18;
        unsigned a = 0, b = 0, c = 0, d = 0;
        return __get_cpuid_count(7, 0, &a, &b, &c, &d) != 0 && (d & kBf16AndTiles) == kBf16AndTiles &&
               syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
    }();
    return may;
}

AmxTiles::AmxTiles() {
    struct alignas(64) Configuration {
        std::array<uint8_t, 16> palette{1};
        std::array<uint16_t, 16> rowBytes{64, 64, 64, 64, 64, 64, 64, 64};
        std::array<uint8_t, 16> rows{16, 16, 16, 16, 16, 16, 16, 16};
    };
    static constexpr Configuration kWholeTiles{};
    asm volatile("ldtilecfg %0" ::"m"(kWholeTiles));
}

AmxTiles::~AmxTiles() { asm volatile("tilerelease"); }

// NOLINTNEXTLINE(readability-convert-member-functions-to-static)
void AmxTiles::multiply(float *acc, const float *x, int64_t pitch, int64_t rows, const float *panel, int64_t steps,
                        bool adds) const {
    for (int64_t row = 0; row < rows; row += kRows, acc += kRows * kColumns) {
        const float *own = x + row * pitch, *next = row + kRows < rows ? own + kRows * pitch : x + steps;
        startTile<0>(acc, adds);
        startTile<1>(acc, adds);
        startTile<2>(acc, adds);
        for (int64_t step = 0; step < steps; step += kSteps) {
            if (step / kSteps % 2 == 0) {
                addTileSteps<0>(own + step, pitch, panel + step * kColumns, next + step);
            } else {
                addTileSteps<1>(own + step, pitch, panel + step * kColumns, next + step);
            }
        }
        storeTile<0>(acc);
        storeTile<1>(acc);
        storeTile<2>(acc);
    }
}

} // namespace infini::cpu
#else
bool infini::cpu::mayUseAmx() { return false; }
#endif
