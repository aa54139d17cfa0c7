#define GROUP_X 256
#define GROUP_Y 1
#include "prelude.h"

KERNEL bitonic(OUT(u32, keys)) {
    __shared__ u32 tile[512];
    u32 t = local_x();
    keys += (u64)group_x() * 512;
    tile[t] = keys[t];
    tile[t + 256] = keys[t + 256];
    #pragma unroll
    for (u32 size = 2; size <= 512; size *= 2) {
        #pragma unroll
        for (u32 stride = size / 2; stride > 0; stride /= 2) {
            group_barrier();
            u32 i = 2 * t - (t & (stride - 1)), a = tile[i], b = tile[i + stride];
            bool ascending = (i & size) == 0;
            if ((a > b) == ascending) tile[i] = b, tile[i + stride] = a;
        }
    }
    group_barrier();
    keys[t] = tile[t];
    keys[t + 256] = tile[t + 256];
}
