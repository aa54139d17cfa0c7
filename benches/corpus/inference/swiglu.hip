#define GROUP_X 256
#define GROUP_Y 1
#include "../common.h"

KERNEL swiglu(IN(half8, gate), IN(half8, up), OUT(half8, out)) {
    #pragma clang fp contract(fast)
    u32 i = global_x();
    if (i >= out_len) return;
    float8 x = __builtin_convertvector(__builtin_nontemporal_load(gate + i), float8);
    half8 factor = __builtin_nontemporal_load(up + i);
    #pragma unroll
    for (int j = 0; j < 8; j++) x[j] *= __builtin_amdgcn_rcpf(1.0f + fast_exp(-x[j]));
    out[i] = __builtin_convertvector(x, half8) * factor;
}
