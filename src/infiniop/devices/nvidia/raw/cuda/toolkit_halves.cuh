// Stands in for cuda_fp16.h and cuda_bf16.h where there is no toolkit: the scalar types and their conversions.
#pragma once

#include "infiniop/devices/nvidia/raw/cuda/device.cuh"

using __half = infiniop::f16;
using half = __half;
using __nv_bfloat16 = infiniop::bf16;
using nv_bfloat16 = __nv_bfloat16;

__device__ inline float __half2float(__half x) { return x; }
__device__ inline __half __float2half(float x) { return x; }
__device__ inline __half __float2half_rn(float x) { return x; }
__device__ inline float __bfloat162float(__nv_bfloat16 x) { return x; }
__device__ inline __nv_bfloat16 __float2bfloat16(float x) { return x; }
__device__ inline __nv_bfloat16 __float2bfloat16_rn(float x) { return x; }
