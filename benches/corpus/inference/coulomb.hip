#define GROUP_X 16
#define GROUP_Y 16
#include "../common.h"

KERNEL coulomb(IN(float4, atoms), OUT_2D(float, map), float spacing) {
    #pragma clang fp contract(fast)
    u32 row = global_y(), first = group_x() * 64 + local_x();
    float y = row * spacing, xs[4], potentials[4] = {};
    #pragma unroll
    for (int j = 0; j < 4; j++) xs[j] = (first + 16 * j) * spacing;
    #pragma unroll 4
    for (int i = 0; i < (int)atoms_len; i++) {
        float4 atom = atoms[i];
        float dy = y - atom.y, off_row = dy * dy + atom.z * atom.z;
        #pragma unroll
        for (int j = 0; j < 4; j++) {
            float dx = xs[j] - atom.x;
            potentials[j] += atom.w * __builtin_amdgcn_rsqf(dx * dx + off_row);
        }
    }
    #pragma unroll
    for (int j = 0; j < 4; j++) map[row * map_columns + first + 16 * j] += potentials[j];
}
