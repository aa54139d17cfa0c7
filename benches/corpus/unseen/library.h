// What HIP's headers and rocPRIM would give this suite's peers beyond `common.h`.
#include "../common.h"

using bfloat8 = bf16 __attribute__((ext_vector_type(8)));
using int4 = int __attribute__((ext_vector_type(4)));
using uint2 = u32 __attribute__((ext_vector_type(2)));
using uint4 = u32 __attribute__((ext_vector_type(4)));

DEVICE float8 widen(bfloat8 values) { return __builtin_convertvector(values, float8); }

// `__logf`, `__sinf` and `__cosf`.
DEVICE float fast_log(float x) { return __builtin_amdgcn_logf(x) * 0x1.62e43p-1f; }
DEVICE float fast_sin(float x) { return __builtin_amdgcn_sinf(x * 0x1.45f306p-3f); }
DEVICE float fast_cos(float x) { return __builtin_amdgcn_cosf(x * 0x1.45f306p-3f); }

// Combines the values of each run of 16 lanes, in all of them.
template <class Combine> DEVICE float reduce_16(float value, Combine combine) {
    value = combine(value, dpp<0xB1>(value));   // quad_perm:[1,0,3,2]
    value = combine(value, dpp<0x4E>(value));   // quad_perm:[2,3,0,1]
    value = combine(value, dpp<0x141>(value));  // row_half_mirror
    return combine(value, dpp<0x140>(value));   // row_mirror
}
