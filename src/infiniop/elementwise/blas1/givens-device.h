// The construction of plane rotations, in F64. Read by the host and by NVRTC.
#pragma once

#ifndef __CUDACC_RTC__
#include <cmath>
#endif

namespace infini::blas1 {

// Each takes its first kRead scalars, changes some, and returns a bit for each of those. A magnitude up to `underflow`
// rounds to 0 in the scalars' dtype.
struct Givens {
    enum { kA, kB, kC, kS, kRead = 2 };

    unsigned operator()(double *v, double underflow) const {
        const double a = v[kA], b = v[kB];
        const bool aLeads = fabs(a) > fabs(b);
        const double r = b == 0 ? a : (a == 0 ? b : copysign(hypot(a, b), aLeads ? a : b));
        v[kA] = r;
        v[kC] = b == 0 ? 1 : (a == 0 ? 0 : a / r);
        v[kS] = b == 0 ? 0 : (a == 0 ? 1 : b / r);
        v[kB] = b == 0 || aLeads ? v[kS] : (fabs(v[kC]) <= underflow ? 1 : 1 / v[kC]);
        return 0b1111;
    }
};

struct ModifiedGivens {
    enum { kD1, kD2, kX1, kY1, kFlag, kH11, kH21, kH12, kH22, kRead = 4 };

    unsigned operator()(double *v, double /*underflow*/) const {
        const double d1 = v[kD1], d2 = v[kD2], x1 = v[kX1], y1 = v[kY1];
        const double p1 = d1 * x1, p2 = d2 * y1;
        if (d1 < 0) return degenerate(v);
        if (p2 == 0) {
            v[kFlag] = -2;
            return 1U << kFlag;
        }
        const double q1 = fabs(p1 * x1), q2 = fabs(p2 * y1);
        const bool squaresFit = q1 + q2 > 0x1p-900 && q1 + q2 < 0x1p900;
        const bool xLeads = squaresFit ? q1 > q2 : sqrt(d1) * fabs(x1) > sqrt(fabs(d2)) * fabs(y1);
        v[kFlag] = xLeads ? 0 : 1;
        v[kH11] = xLeads ? 1 : p1 / p2;
        v[kH21] = xLeads ? -y1 / x1 : -1;
        v[kH12] = xLeads ? p2 / p1 : 1;
        v[kH22] = xLeads ? 1 : x1 / y1;
        const double u = v[kH11] * v[kH22] - v[kH12] * v[kH21];
        if (xLeads ? u <= 0 : d2 < 0) return degenerate(v);
        v[kD1] = (xLeads ? d1 : d2) / u;
        v[kD2] = (xLeads ? d2 : d1) / u;
        v[kX1] = (xLeads ? x1 : y1) * u;

        const double first = rescale(v[kD1]);
        const double second = rescale(v[kD2]);
        if (first == 1 && second == 1) return kAllButY1 & ~(xLeads ? 1U << kH11 | 1U << kH22 : 1U << kH21 | 1U << kH12);
        v[kFlag] = -1;
        v[kX1] *= first;
        v[kH11] *= first;
        v[kH12] *= first;
        v[kH21] *= second;
        v[kH22] *= second;
        return kAllButY1;
    }

private:
    static constexpr unsigned kAllButY1 = (2U << kH22) - 1 - (1U << kY1);

    static unsigned degenerate(double *v) {
        for (int i = 0; i <= kH22; ++i) v[i] = i == kFlag ? -1 : 0;
        return kAllButY1;
    }

    // Brings a weight between 2^-24 and 2^24, and returns the factor that makes up for it. The bounds themselves are
    // stepped away from, to 1.
    static double rescale(double &weight) {
        constexpr double kStep = 4096;
        double factor = 1;
        if (weight == 0 || weight - weight != 0) return factor; // NOLINT(misc-redundant-expression): not finite
        for (; fabs(weight) <= 1 / (kStep * kStep); factor /= kStep) weight *= kStep * kStep;
        for (; fabs(weight) >= kStep * kStep; factor *= kStep) weight /= kStep * kStep;
        return factor;
    }
};

} // namespace infini::blas1
