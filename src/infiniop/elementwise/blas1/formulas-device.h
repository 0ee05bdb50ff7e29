// Updates of vectors in place, for all devices. No guard, no includes: read once for each SIMD target, and by NVRTC.

enum class Use { kNone, kRead, kUpdate }; // Of x. Every formula updates y.

struct Scale {
    static constexpr int kScalars = 1;
    static constexpr Use kX = Use::kNone;
    template <class V> void operator()(const V *alpha, V & /*x*/, V &y) const { y = *alpha * y; }
};

struct AddScaled {
    static constexpr int kScalars = 1;
    static constexpr Use kX = Use::kRead;
    template <class V> void operator()(const V *alpha, V &x, V &y) const {
        y = select(*alpha == V(0), y, fma(*alpha, x, y));
    }
};

struct Rotate {
    static constexpr int kScalars = 2;
    static constexpr Use kX = Use::kUpdate;
    template <class V> void operator()(const V *scalars, V &x, V &y) const {
        const V c = scalars[0], s = scalars[1], oldX = x;
        x = fma(c, oldX, s * y);
        y = fma(c, y, -s * oldX);
    }
};

struct RotateModified {
    static constexpr int kScalars = 5;
    static constexpr Use kX = Use::kUpdate;
    template <class V> void operator()(const V *param, V &x, V &y) const {
        const V flag = param[0], oldX = x;
        const V h11 = select(flag == V(0), V(1), param[1]), h21 = select(flag > V(0), V(-1), param[2]);
        const V h12 = select(flag > V(0), V(1), param[3]), h22 = select(flag == V(0), V(1), param[4]);
        x = select(flag == V(-2), x, fma(h11, oldX, h12 * y));
        y = select(flag == V(-2), y, fma(h21, oldX, h22 * y));
    }
};

// On words.
struct Exchange {
    static constexpr int kScalars = 0;
    static constexpr Use kX = Use::kUpdate;
    template <class V> void operator()(const V * /*scalars*/, V &x, V &y) const {
        const V oldX = x;
        x = y;
        y = oldX;
    }
};
