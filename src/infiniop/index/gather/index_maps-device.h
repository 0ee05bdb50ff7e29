// The index maps, for all devices. Also read by NVRTC.
#pragma once

namespace infini::gathering {

enum class Rule : int {
    // Position p starts at p * scale + shift. The rules differ in what lies beyond the ends of the axis.
    kConstant,
    kReplicate,
    kReflect,
    kCircular,

    kNearest,    // floor((p + centre) * ratio)
    kInterleave, // p / denominator, in the (p % denominator)-th of several planes
    kAdaptive,   // All that touches the interval from p to p + 1, in units of scale / denominator
    kLinear,     // The neighbours of (p * scale + shift) / denominator
};

// An axis of x, and the rule that leads from a position to elements of it.
struct Axis {
    Rule rule;
    long long extent, stride;
    long long scale = 1, shift = 0, denominator = 1;
    long long size = 1;    // Of the longest window, padding included.
    long long divisor = 1; // Of the sum of a kConstant window.
    // A long window is cut into parts, each of which has a position of its own.
    long long parts = 1, partSize = 0;
    long long planeStride = 0;
    float ratio = 1, centre = 0;

    bool slides() const { return rule <= Rule::kCircular; }
};

inline long long clamped(long long value, long long least, long long most) {
    return value < least ? least : (value > most ? most : value);
}

// In these functions, quotient(n) is n / axis.denominator for n >= 0, computed as suits the device.

struct Source {
    long long offset;
    bool inside; // Otherwise the constant stands in.
};

template <class Quotient> Source sourceOf(const Axis &axis, long long position, const Quotient &quotient) {
    const long long last = axis.extent - 1;
    long long at = position + axis.shift;
    switch (axis.rule) {
    case Rule::kReplicate: at = clamped(at, 0, last); break;
    case Rule::kReflect: at = at < 0 ? -at : (at > last ? 2 * last - at : at); break;
    case Rule::kCircular: at -= (at < 0 ? -1 - quotient(-1 - at) : quotient(at)) * axis.extent; break;
    case Rule::kNearest:
        at = clamped(static_cast<long long>((static_cast<float>(at) + axis.centre) * axis.ratio), 0, last);
        break;
    case Rule::kInterleave:
        at = quotient(position);
        return {at * axis.stride + (position - at * axis.denominator) * axis.planeStride, true};
    default:
        if (at < 0 || at > last) return {0, false};
    }
    return {at * axis.stride, true};
}

// Consecutive elements of an axis, of which an output is the weighted sum over `divisor`, or the maximum.
template <class Real> struct Window {
    long long first = 0;
    int count = 1;
    Real firstWeight = 1, laterWeight = 1;
    Real divisor = 1;

    Real weightOf(int tap) const { return tap == 0 ? firstWeight : laterWeight; }
};

template <class Real, class Quotient>
Window<Real> windowOf(const Axis &axis, long long position, const Quotient &quotient) {
    const long long whole = axis.parts == 1 ? position : position / axis.parts;
    const long long start = whole * axis.scale + axis.shift;
    Window<Real> window;
    long long begin = 0;
    long long end = 0;
    if (axis.rule == Rule::kLinear) {
        const long long numerator = start < 0 ? 0 : start;
        begin = quotient(numerator);
        const long long beyond = begin + 1 < axis.extent ? numerator - begin * axis.denominator : 0;
        end = begin + (beyond > 0 ? 2 : 1);
        window.firstWeight = static_cast<Real>(axis.denominator - beyond) / static_cast<Real>(axis.denominator);
        window.laterWeight = static_cast<Real>(beyond) / static_cast<Real>(axis.denominator);
    } else if (axis.rule == Rule::kAdaptive) {
        begin = quotient(start);
        end = quotient(start + axis.scale + axis.denominator - 1);
        window.divisor = static_cast<Real>(end - begin);
    } else {
        begin = clamped(start, 0, axis.extent);
        end = clamped(start + axis.size, 0, axis.extent);
        window.divisor = static_cast<Real>(axis.divisor);
    }
    if (axis.parts > 1) {
        begin = clamped(begin + (position - whole * axis.parts) * axis.partSize, 0, end);
        end = clamped(begin + axis.partSize, 0, end);
    }
    window.first = begin;
    window.count = static_cast<int>(end - begin);
    return window;
}

inline constexpr int kCubicTaps = 4;

struct CubicArgs {
    void *y;
    const void *x, *sources, *weights;
};

// The centres of an image's pixels along one side, scaled so that the image spans -1 to 1.
struct Side {
    long long pixels;
    double halfStep; // Half the distance between two of them.

    template <class Real> Real centreOf(long long pixel) const {
        return static_cast<Real>(2 * pixel + 1 - pixels) * static_cast<Real>(halfStep);
    }
};

} // namespace infini::gathering
