// Read by the host and by NVRTC.
#pragma once

namespace infini::lu {

inline constexpr int kMostColumns = 64;

// The product of the pivots so far.
struct Determinant {
    double logarithm; // Of its magnitude.
    double lost;      // By rounding that sum.
    int signFlips;

    void multiply(double factorLogarithm, int flips) {
        const double term = factorLogarithm + lost, sum = logarithm + term;
        lost = sum > -1e300 && sum < 1e300 ? term - (sum - logarithm) : 0;
        logarithm = sum;
        signFlips += flips;
    }

    // NaN for a negative determinant; but 0 has no sign.
    double signedLogarithm() const {
        const double zero = 0 * logarithm; // NVRTC has no constants for NaN and infinity.
        return signFlips % 2 != 0 && logarithm > -1e300 ? zero / zero : logarithm;
    }
};

struct Progress {
    Determinant determinant;
    int pivots[kMostColumns]; // The row that each row of the current panel was swapped with.
};

// The first `width` columns of what is left to factor: a column-major square of `size` rows.
struct Panel {
    long long pitch;
    int size, width;
    bool isFirst;

    bool isLast() const { return width == size; }
};

struct PanelArgs {
    void *square;
    Progress *progress;
    void *result; // Which the last panel writes.
};

} // namespace infini::lu
