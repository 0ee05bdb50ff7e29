// Precedes every kernel. GROUP is the size of a work-group, IS_CPU and HAS_F64 are 0 or 1, and a vector has W lanes.
#pragma OPENCL FP_CONTRACT OFF
#if HAS_F64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define F64 double
#else
#define F64 long // For soft_f64.cl.
#endif

#ifndef ALIGNED
#define ALIGNED 0
#endif

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
#define INLINE static inline __attribute__((always_inline))
// For the paths that few elements take. Their copies would double the time that a CPU's driver takes to build.
#if IS_CPU
#define RARE static __attribute__((noinline))
#else
#define RARE INLINE
#endif
#define UNROLLED _Pragma("unroll")
#define ITEM ((long)get_group_id(0) * GROUP + LOCAL_ITEM)

// On a CPU a work-group is one work-item, and what kernels share among work-items folds away.
#if GROUP == 1
#define LOCAL_ITEM 0
#define SYNC()
#else
#define LOCAL_ITEM ((int)get_local_id(0))
#define SYNC() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#endif

typedef global const long *restrict Table;

// GPUs divide 64 bits in software.
INLINE long quotient(long a, long b) { return (a | b) >> 32 == 0 ? (long)((uint)a / (uint)b) : a / b; }

// The offsets of a loop's element in each of its tensors. Loop::words() writes the table.
INLINE void locate(long *offsets, const int tensors, Table loop, long element) {
    UNROLLED for (int t = 0; t < tensors; ++t) offsets[t] = 0;
    Table axis = loop + 1;
    for (int left = (int)loop[0]; left > 0; --left, axis += 1 + tensors) {
        const long outer = left > 1 ? quotient(element, axis[0]) : 0, position = element - outer * axis[0];
        UNROLLED for (int t = 0; t < tensors; ++t) offsets[t] += position * axis[1 + t];
        element = outer;
    }
}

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
#define MAX(a, b) ((a) > (b) || (a) != (a) ? (a) : (b))

// Combines `value` over each team of neighbouring work-items, for all of them. The whole work-group must come here.
// It is a tree with two levels between barriers.
#if GROUP == 1
#define SHARE(Type, COMBINE, value, scratch, team)
#else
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
#define GATHER_SLICES(value, scratch, width)
#else
#define GATHER_SLICES(value, scratch, width)                                                                           \
    {                                                                                                                  \
        (scratch)[LOCAL_ITEM] = value;                                                                                 \
        SYNC();                                                                                                        \
        for (int other = LOCAL_ITEM + (width); other < GROUP && LOCAL_ITEM < (width); other += (width))                \
            value += (scratch)[other];                                                                                 \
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
    INLINE V(Type) loadAligned_##Type(global const Type *p) { return unpack_##Type(*(global const BITS(Type) *)p); }        \
    INLINE V(Type) loadAny_##Type(global const Type *p) {                                                              \
        return IS_ALIGNED(p) ? loadAligned_##Type(p) : LOAD_LANES(p);                                                  \
    }                                                                                                                  \
    INLINE V(Type) loadDense_##Type(global const Type *p) {                                                            \
        return ALIGNED ? loadAligned_##Type(p) : loadAny_##Type(p);                                                    \
    }                                                                                                                  \
    INLINE V(Type) load_##Type(global const Type *p, long stride, int count) {                                         \
        if (W == 1 || (stride == 1 && count == W)) return loadAny_##Type(p);                                         \
        return stride == 0 ? (V(Type))(*p) : gather_##Type(p, stride, count);                                          \
    }                                                                                                                  \
    INLINE void store_##Type(global Type *p, long stride, int count, V(Type) value) {                                  \
        if (W > 1 && (stride != 1 || count < W))                                                                       \
            scatter_##Type(p, stride, count, value);                                                                   \
        else if (IS_ALIGNED(p))                                                                                        \
            *(global BITS(Type) *)p = pack_##Type(value);                                                                              \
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

// Combines the lanes of a vector, in a tree.
#define FOLD(Type, COMBINE, result, vector)                                                                            \
    {                                                                                                                  \
        Type lanes[W];                                                                                                 \
        STORE_LANES(vector, lanes);                                                                                    \
        UNROLLED for (int reach = W / 2; reach > 0; reach /= 2) {                                                      \
            UNROLLED for (int lane = 0; lane < reach; ++lane) lanes[lane] = COMBINE(lanes[lane], lanes[lane + reach]); \
        }                                                                                                              \
        result = lanes[0];                                                                                             \
    }

// F16 is only stored, which needs no extension.
INLINE V(float) widen_f16(V(ushort) bits) { return V(vload_half)(0, (const half *)&bits); }
INLINE V(ushort) narrow_f16(V(float) value) {
    V(ushort) bits;
    JOIN(V(vstore_half), _rte)(value, 0, (half *)&bits);
    return bits;
}
INLINE V(float) widen_bf16(V(ushort) bits) { return AS(float, CONVERT(uint, bits) << 16); }
INLINE V(ushort) narrow_bf16(V(float) value) {
    const V(uint) bits = AS(uint, value);
    return CONVERT(ushort, (value != value ? bits | 0x400000u : bits + 0x7FFFu + (bits >> 16 & 1u)) >> 16);
}
#define widen_f32(value) (value)
#define narrow_f32(value) (value)
#define widen_f64(value) (value)
#define narrow_f64(value) (value)
#endif

// For kernels on one floating-point dtype: FORMAT is its suffix, T holds an element, and Real is what sums are made in.
#ifdef FORMAT
INLINE V(Real) readDense(global const T *p) { return JOIN(widen_, FORMAT)(JOIN(loadDense_, T)(p)); }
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
