#define GROUP_X 256
#define GROUP_Y 1
#include "../common.h"

KERNEL rope(OUT(f16, x), IN(u32, positions), IN(f16, table), u32 heads, u32 size) {
    u32 half = size / 2;
    const f16 *cosines = table + (u64)positions[group_x()] * size, *sines = cosines + half;
    x += (u64)group_x() * heads * size;
    #pragma unroll 4
    for (u32 i = local_x(); i < heads * half; i += 256) {
        u32 j = i % half, at = i / half * size + j;
        f16 first = x[at], second = x[at + half], cosine = cosines[j], sine = sines[j];
        x[at] = first * cosine - second * sine;
        x[at + half] = second * cosine + first * sine;
    }
}
