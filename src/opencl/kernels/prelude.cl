// What kernels share. A vector has W lanes.

#define ITEM ((long)get_group_id(0) * GROUP + LOCAL_ITEM)

// On a CPU a work-group is one work-item, and what kernels share among work-items folds away.
#if GROUP == 1
#define SYNC()
#else
#define SYNC() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#endif

typedef global const long *restrict Table;

// GPUs divide 64 bits in software.
INLINE long quotient(long a, long b) { return (a | b) >> 32 == 0 ? (long)((uint)a / (uint)b) : a / b; }

// The offsets of a loop's element in each of its tensors. Loop::words() writes the table.
#define LOCATE(offsets, tensors, loop, rank, number)                                                                   \
    {                                                                                                                  \
        UNROLLED for (int t = 0; t < (tensors); ++t) offsets[t] = 0;                                                   \
        long element = number;                                                                                         \
        for (int axis = 0, word = 1; axis < (rank); ++axis, word += 1 + (tensors)) {                                   \
            const long outer = axis + 1 < (rank) ? quotient(element, (loop)[word]) : 0;                                \
            const long position = element - outer * (loop)[word];                                                      \
            UNROLLED for (int t = 0; t < (tensors); ++t) offsets[t] += position * (loop)[word + 1 + t];                \
            element = outer;                                                                                           \
        }                                                                                                              \
    }
#define locate(offsets, tensors, loop, number) LOCATE(offsets, tensors, loop, (int)(loop)[0], number)

// An infiniopIndexRange_t.
typedef struct {
    long least, most, leastPadding, mostPadding, operatorName, tensorName;
} Range;

// Keeps the stream's first fault.
static void reportFault(global long *record, Range range, long index) {
    if (atomic_cmpxchg((volatile global int *)record, 0, 1) != 0) return;
    record[1] = index;
    record[2] = range.least;
    record[3] = range.most;
    record[4] = range.operatorName;
    record[5] = range.tensorName;
}

// Reports an index that is neither in its range nor padding.
INLINE bool isAdmitted(long index, Range range, global long *faults) {
    if (index >= range.least && index <= range.most) return true;
    if (index < range.leastPadding || index > range.mostPadding) reportFault(faults, range, index);
    return false;
}

// Of I32 or I64 indices.
typedef struct {
    long bytes, stride; // No bytes if it is absent.
    Range range;
} List;

INLINE long entryOf(global const void *data, List list, long offset) {
    return list.bytes == 4 ? ((global const int *)data)[offset] : ((global const long *)data)[offset];
}

// A sum with the rounding errors of its additions beside it (Knuth's TwoSum), so that its error does not grow.
#define ADD_EXACTLY(Type, total, error, term)                                                                          \
    {                                                                                                                  \
        const Type added = term, sum = total + added, part = sum - total;                                              \
        error += (total - (sum - part)) + (added - part);                                                              \
        total = sum;                                                                                                   \
    }
// Moves the errors into the total, before they become a long sum themselves.
#define SETTLE(Type, total, error)                                                                                     \
    {                                                                                                                  \
        const Type pending = error - error == 0 ? error : (Type)(0);                                                   \
        error = 0;                                                                                                     \
        ADD_EXACTLY(Type, total, error, pending)                                                                       \
    }
#define CORRECTED(total, error) (error - error == 0 ? total + error : total)

#define SUM(a, b) ((a) + (b))

// Combines `value` with that of the work-item at that distance in its subgroup.
#define EXCHANGE(Type, COMBINE, value, distance)                                                                       \
    {                                                                                                                  \
        union {                                                                                                        \
            Type whole;                                                                                                \
            uint words[sizeof(Type) / 4];                                                                              \
        } other;                                                                                                       \
        other.whole = value;                                                                                           \
        UNROLLED for (int w = 0; w < sizeof(Type) / 4; ++w) other.words[w] = shuffled(other.words[w], distance);       \
        value = COMBINE(value, other.whole);                                                                           \
    }

// Combines `value` over each team of neighbouring work-items, for all of them. The whole work-group must come here.
#if GROUP == 1
#define SHARE(Type, COMBINE, value, scratch, team) {}
#elif PTX || SUBGROUPS
#define SHARE(Type, COMBINE, value, scratch, team)                                                                     \
    {                                                                                                                  \
        const int size = (int)(team), subgroups = size / SUBGROUP;                                                     \
        for (int distance = 1; distance < SUBGROUP; distance *= 2) {                                                   \
            if (distance < size) EXCHANGE(Type, COMBINE, value, distance)                                              \
        }                                                                                                              \
        if (subgroups > 1) {                                                                                           \
            local Type *const shared = (local Type *)(scratch) + (uint)(LOCAL_ITEM & -size) / SUBGROUP;                \
            if ((LOCAL_ITEM & (SUBGROUP - 1)) == 0) shared[(uint)(LOCAL_ITEM & (size - 1)) / SUBGROUP] = value;        \
            SYNC();                                                                                                    \
            value = shared[0];                                                                                         \
            for (int other = 1; other < GROUP / SUBGROUP && other < subgroups; ++other)                                \
                value = COMBINE(value, shared[other]);                                                                 \
            SYNC();                                                                                                    \
        }                                                                                                              \
    }
#else
// A tree with two levels between barriers.
#define SHARE(Type, COMBINE, value, scratch, team)                                                                     \
    {                                                                                                                  \
        local Type *const shared = (local Type *)(scratch);                                                            \
        const int size = (int)(team), member = LOCAL_ITEM & (size - 1), first = LOCAL_ITEM - member;                   \
        shared[LOCAL_ITEM] = value;                                                                                    \
        SYNC();                                                                                                        \
        for (int left = size; left > 1;) {                                                                             \
            const bool takesFour = left >= 4;                                                                          \
            left /= takesFour ? 4 : 2;                                                                                 \
            if (member < left) {                                                                                       \
                value = COMBINE(value, shared[LOCAL_ITEM + left]);                                                     \
                if (takesFour) {                                                                                       \
                    const Type others = COMBINE(shared[LOCAL_ITEM + 2 * left], shared[LOCAL_ITEM + 3 * left]);         \
                    value = COMBINE(value, others);                                                                    \
                }                                                                                                      \
                shared[LOCAL_ITEM] = value;                                                                            \
            }                                                                                                          \
            SYNC();                                                                                                    \
        }                                                                                                              \
        value = shared[first];                                                                                         \
        SYNC();                                                                                                        \
    }
#endif

// Sums `value` over the work-items that are a multiple of `width` apart, for the first of them.
#if GROUP == 1
#define GATHER_SLICES(Type, value, scratch, width) {}
#else
#define GATHER_SLICES(Type, value, scratch, width)                                                                     \
    {                                                                                                                  \
        for (int distance = 1; distance < SUBGROUP; distance *= 2) {                                                   \
            if (distance >= (width)) EXCHANGE(Type, SUM, value, distance)                                              \
        }                                                                                                              \
        const int apart = max((int)(width), SUBGROUP);                                                                 \
        (scratch)[LOCAL_ITEM] = value;                                                                                 \
        SYNC();                                                                                                        \
        for (int step = 1; step < GROUP / SUBGROUP && step * apart < GROUP && LOCAL_ITEM < (width); ++step)            \
            value += (scratch)[LOCAL_ITEM + step * apart];                                                             \
        SYNC();                                                                                                        \
    }
#endif

#ifdef W
// A condition has all the bits of its lane, or none.
#if W == 1
#define V(Type) Type
#define MASK(condition) (-(condition))
#define LOAD_LANES(p) (*(p))
#define STORE_LANES(value, p) (*(p) = (value))
#else
#define V(Type) JOIN(Type, W)
#define MASK(condition) (condition)
#define LOAD_LANES(p) V(vload)(0, p)
#define STORE_LANES(value, p) V(vstore)(value, 0, p)
#endif
#define CONVERT(Type, value) JOIN(convert_, V(Type))(value)
#define AS(Type, value) JOIN(as_, V(Type))(value)

constant int kLaneNumbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
#define LANES(Type) CONVERT(Type, LOAD_LANES(kLaneNumbers))

// A GPU reads a vector at once only if its type promises the alignment.
#define IS_ALIGNED(p) (GROUP > 1 && (size_t)(p) % (W * sizeof *(p)) == 0)
// A vector as it moves. Drivers split an access to small lanes, even through a cast, so those are made of words.
#define BITS(Type) BITS_OF(Type) // Expands F64.
#define BITS_OF(Type) Bits_##Type
#define DEFINE_BITS(Type, Bits, unpacked, packed)                                                                      \
    typedef Bits Bits_##Type;                                                                                          \
    INLINE V(Type) unpack_##Type(Bits b) { return unpacked; }                                                          \
    INLINE Bits pack_##Type(V(Type) v) { return packed; }
#define DEFINE_PLAIN_BITS(Type) DEFINE_BITS(Type, V(Type), b, v)
#define HALVES(word) (ushort)(word), (ushort)((word) >> 16)
#if GROUP > 1 && W == 8
DEFINE_BITS(ushort, uint4, (ushort8)(HALVES(b.x), HALVES(b.y), HALVES(b.z), HALVES(b.w)), upsample(v.odd, v.even))
#elif GROUP > 1 && W == 4
DEFINE_BITS(ushort, uint2, (ushort4)(HALVES(b.x), HALVES(b.y)), upsample(v.odd, v.even))
#else
DEFINE_PLAIN_BITS(ushort)
#endif
DEFINE_PLAIN_BITS(uchar)
DEFINE_PLAIN_BITS(uint)
DEFINE_PLAIN_BITS(ulong)
DEFINE_PLAIN_BITS(float)
#if HAS_F64
DEFINE_PLAIN_BITS(double)
#else
DEFINE_PLAIN_BITS(long)
#endif

// The first `count` lanes, at any stride. The others repeat the last, so they raise nothing that it would not.
#define DEFINE_ACCESS(Type)                                                                                            \
    RARE V(Type) gather_##Type(global const Type *p, long stride, int count) {                                         \
        Type lanes[W];                                                                                                 \
        UNROLLED for (int i = 0; i < W; ++i) lanes[i] = p[(i < count ? i : count - 1) * stride];                       \
        return LOAD_LANES(lanes);                                                                                      \
    }                                                                                                                  \
    RARE void scatter_##Type(global Type *p, long stride, int count, V(Type) value) {                                  \
        Type lanes[W];                                                                                                 \
        STORE_LANES(value, lanes);                                                                                     \
        UNROLLED for (int i = 0; i < W; ++i) {                                                                         \
            if (i < count) p[i * stride] = lanes[i];                                                                   \
        }                                                                                                              \
    }                                                                                                                  \
    INLINE V(Type) loadAligned_##Type(global const Type *p) { return unpack_##Type(*(global const BITS(Type) *)p); }   \
    INLINE V(Type) loadAny_##Type(global const Type *p) {                                                              \
        return IS_ALIGNED(p) ? loadAligned_##Type(p) : LOAD_LANES(p);                                                  \
    }                                                                                                                  \
    INLINE V(Type) loadDense_##Type(global const Type *p) {                                                            \
        return ALIGNED ? loadAligned_##Type(p) : loadAny_##Type(p);                                                    \
    }                                                                                                                  \
    INLINE V(Type) load_##Type(global const Type *p, long stride, int count) {                                         \
        if (W == 1 || (stride == 1 && count == W)) return loadAny_##Type(p);                                           \
        return stride == 0 ? (V(Type))(*p) : gather_##Type(p, stride, count);                                          \
    }                                                                                                                  \
    INLINE void store_##Type(global Type *p, long stride, int count, V(Type) value) {                                  \
        if (W > 1 && (stride != 1 || count < W))                                                                       \
            scatter_##Type(p, stride, count, value);                                                                   \
        else if (IS_ALIGNED(p))                                                                                        \
            *(global BITS(Type) *)p = pack_##Type(value);                                                              \
        else                                                                                                           \
            STORE_LANES(value, p);                                                                                     \
    }
DEFINE_ACCESS(uchar)
DEFINE_ACCESS(ushort)
DEFINE_ACCESS(uint)
DEFINE_ACCESS(ulong)
DEFINE_ACCESS(float)
#if HAS_F64
DEFINE_ACCESS(double)
#else
DEFINE_ACCESS(long)
#endif

// Combines the lanes of a vector, in a tree. Compilers fail to unroll it as two loops, and then keep the lanes in
// memory.
#define FOLD(Type, COMBINE, result, vector)                                                                            \
    {                                                                                                                  \
        Type lanes[W];                                                                                                 \
        STORE_LANES(vector, lanes);                                                                                    \
        UNROLLED for (int lane = W - 1; lane > 0; --lane) {                                                            \
            const int partner = lane - (lane >= 8 ? 8 : (lane >= 4 ? 4 : (lane >= 2 ? 2 : 1)));                        \
            lanes[partner] = COMBINE(lanes[partner], lanes[lane]);                                                     \
        }                                                                                                              \
        result = lanes[0];                                                                                             \
    }

// Conversions of reals: widen and narrow of lanes, and widenBits and narrowBits of a vector as it moves.
#if GROUP == 1
INLINE V(float) widen_f16(V(ushort) bits) { return V(vload_half)(0, (const half *)&bits); }
INLINE V(ushort) narrow_f16(V(float) value) {
    V(ushort) bits;
    JOIN(V(vstore_half), _rte)(value, 0, (half *)&bits);
    return bits;
}
INLINE V(float) widen_bf16(V(ushort) bits) { return AS(float, CONVERT(uint, bits) << 16); }
INLINE V(ushort) narrow_bf16(V(float) value) { return CONVERT(ushort, ROUNDED_TO_BF16(value, AS(uint, value)) >> 16); }
#define widenBits_f16 widen_f16
#define widenBits_bf16 widen_bf16
#else
#if W == 1
#define WIDEN_PAIRS(widen, b) widen(b).x
#define NARROW_PAIRS(narrow, v) (ushort) narrow((float2)(v))
#elif W == 4
#define WIDEN_PAIRS(widen, b) (float4)(widen(b.x), widen(b.y))
#define NARROW_PAIRS(narrow, v) (uint2)(narrow(v.lo), narrow(v.hi))
#else
#define WIDEN_PAIRS(widen, b) (float8)(widen(b.x), widen(b.y), widen(b.z), widen(b.w))
#define NARROW_PAIRS(narrow, v) (uint4)(narrow(v.s01), narrow(v.s23), narrow(v.s45), narrow(v.s67))
#endif
#define DEFINE_CONVERSIONS(format)                                                                                     \
    INLINE V(float) widenBits_##format(BITS(ushort) bits) { return WIDEN_PAIRS(widenPair_##format, bits); }            \
    INLINE BITS(ushort) narrowBits_##format(V(float) value) { return NARROW_PAIRS(narrowPair_##format, value); }       \
    INLINE V(float) widen_##format(V(ushort) lanes) { return widenBits_##format(pack_ushort(lanes)); }                 \
    INLINE V(ushort) narrow_##format(V(float) value) { return unpack_ushort(narrowBits_##format(value)); }
DEFINE_CONVERSIONS(f16)
DEFINE_CONVERSIONS(bf16)
#endif
#define widenBits_f32(value) (value)
#define narrowBits_f32(value) (value)
#define widenBits_f64(value) (value)
#define narrowBits_f64(value) (value)
#define widen_f32(value) (value)
#define narrow_f32(value) (value)
#define widen_f64(value) (value)
#define narrow_f64(value) (value)
#endif

// For kernels on one floating-point dtype: FORMAT is its suffix, T holds an element, and Real is what sums are made in.
#ifdef FORMAT
#define widenBits JOIN(widenBits_, FORMAT)
#define BITS_AT(p) (*(global const BITS(T) *)(p))
INLINE V(Real) readDense(global const T *p) {
    return ALIGNED || IS_ALIGNED(p) ? widenBits(BITS_AT(p)) : JOIN(widen_, FORMAT)(LOAD_LANES(p));
}
INLINE V(Real) readLanes(global const T *p, long stride, int count) {
    return JOIN(widen_, FORMAT)(JOIN(load_, T)(p, stride, count));
}
RARE void writeLanes(global T *p, long stride, int count, V(Real) value) {
    JOIN(store_, T)(p, stride, count, JOIN(narrow_, FORMAT)(value));
}
// With zeros beyond `count`, which may be any number.
RARE V(Real) readPadded(global const T *p, long stride, long count) {
    if (GROUP > 1 && stride == 1 && count >= W) return readDense(p);
    if (count <= 0) return (V(Real))(0);
    return LANES(Real) < (Real)count ? readLanes(p, stride, (int)min(count, (long)W)) : (V(Real))(0);
}
#endif
