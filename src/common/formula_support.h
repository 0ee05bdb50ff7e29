// What a formula needs when the host compiler reads it.
#pragma once

#define INFINI_INLINE [[gnu::always_inline]] inline
#define INFINI_UNROLL _Pragma("GCC unroll 16")
