// Precedes every kernel, with features.cl and prelude.cl. GROUP is the size of a work-group, and IS_CPU and HAS_F64 are
// 0 or 1.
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
