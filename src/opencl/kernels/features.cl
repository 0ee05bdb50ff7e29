// What some devices offer beyond portable OpenCL C, each with a portable form. PTX is 1 on NVIDIA's driver from sm_80,
// which has neither subgroups nor F16 but takes inline assembly. SUBGROUPS is 1 with cl_khr_subgroup_shuffle, and
// HAS_F16 with cl_khr_fp16.

// Each SUBGROUP consecutive values of LOCAL_ITEM run together. shuffled() gives the word of the work-item whose
// LOCAL_ITEM differs in the bit `distance`, and all of them must call it.
#if PTX
#define LOCAL_ITEM ((int)get_local_id(0))
#define SUBGROUP 32
INLINE uint shuffled(uint word, int distance) {
    uint other;
    __asm__ volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, -1;" : "=r"(other) : "r"(word), "r"(distance));
    return other;
}
#elif SUBGROUPS
#define SUBGROUP ((int)get_max_sub_group_size())
#define LOCAL_ITEM ((int)get_sub_group_id() * SUBGROUP + (int)get_sub_group_local_id())
#define shuffled(word, distance) sub_group_shuffle_xor(word, (uint)(distance))
#else
#define LOCAL_ITEM (GROUP == 1 ? 0 : (int)get_local_id(0))
#define SUBGROUP 1
#define shuffled(word, distance) (word)
#endif

// Two 16-bit numbers in a word, the first in its low half.
INLINE float2 widenPair_bf16(uint word) { return (float2)(as_float(word << 16), as_float(word & 0xFFFF0000u)); }
#if PTX
INLINE uint narrowPair_bf16(float2 pair) {
    uint word;
    __asm__("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(pair.y), "f"(pair.x));
    return word;
}
INLINE float2 widenPair_f16(uint word) {
    float low, high;
    __asm__("{ .reg .b16 a, b; mov.b32 {a, b}, %2; cvt.f32.f16 %0, a; cvt.f32.f16 %1, b; }"
            : "=f"(low), "=f"(high)
            : "r"(word));
    return (float2)(low, high);
}
INLINE uint narrowPair_f16(float2 pair) {
    uint word;
    __asm__("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(pair.y), "f"(pair.x));
    return word;
}
#else
// The high half of the result is the value in BF16.
#define ROUNDED_TO_BF16(value, bits) ((value) != (value) ? (bits) | 0x400000u : (bits) + 0x7FFFu + ((bits) >> 16 & 1u))
INLINE uint narrowPair_bf16(float2 pair) {
    const uint2 rounded = ROUNDED_TO_BF16(pair, as_uint2(pair));
    return rounded.x >> 16 | (rounded.y & 0xFFFF0000u);
}
#if HAS_F16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
INLINE float2 widenPair_f16(uint word) { return convert_float2(as_half2(word)); }
INLINE uint narrowPair_f16(float2 pair) { return as_uint(convert_half2_rte(pair)); }
#else
INLINE float2 widenPair_f16(uint word) { return vload_half2(0, (const half *)&word); }
INLINE uint narrowPair_f16(float2 pair) {
    uint word;
    vstore_half2_rte(pair, 0, (half *)&word);
    return word;
}
#endif
#endif

// NaN is the greatest.
#define MAX(a, b) ((a) > (b) || (a) != (a) ? (a) : (b))

// readOnce() is for 16 aligned bytes that no kernel is writing, and that would only push others out of the cache. The
// quick functions are those of an instruction with INFINIOP_HINT_QUICK. OpenCL's native_ ones promise no accuracy.
#if PTX
INLINE uint4 readOnce(global const void *p) {
    uint x, y, z, w;
    __asm__ volatile("ld.global.nc.L1::no_allocate.v4.u32 {%0, %1, %2, %3}, [%4];"
                     : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
                     : "l"((ulong)p));
    return (uint4)(x, y, z, w);
}
INLINE float maxOfFloats(float a, float b) {
    float greater;
    __asm__("max.NaN.f32 %0, %1, %2;" : "=f"(greater) : "f"(a), "f"(b));
    return greater;
}
INLINE float quickQuotient(float a, float b) {
    float reciprocal;
    __asm__("rcp.approx.ftz.f32 %0, %1;" : "=f"(reciprocal) : "f"(b));
    return a * reciprocal;
}
// The instruction flushes subnormals, so it computes the square root of the result.
INLINE float quickExp(float x) {
    float root;
    __asm__("ex2.approx.ftz.f32 %0, %1;" : "=f"(root) : "f"(x * 0.72134752f));
    return root * root;
}
#else
#define readOnce(p) (*(global const uint4 *)(p))
#define maxOfFloats MAX
#endif
