#define GROUP_X 16
#define GROUP_Y 16
#include "../common.h"
#include "q8.h"

KERNEL matmul_q8(IN_2D(Q8, a), IN_2D(Q8, b), OUT_2D(float, c)) {
    __shared__ Q8 a_tile[4][64], b_tile[4][64];
    u32 x = local_x(), y = local_y(), t = y * 16 + x, top = group_y() * 64, left = group_x() * 64, blocks = a_columns;
    a += (u64)(top + t / 4) * blocks + t % 4;
    b += (u64)(left + t / 4) * blocks + t % 4;
    float sums[4][4] = {};
    for (u32 start = 0; start < blocks; start += 4) {
        a_tile[t % 4][t / 4] = a[start];
        b_tile[t % 4][t / 4] = b[start];
        group_barrier();
        #pragma unroll 1
        for (int k = 0; k < 4; k++) {
            #pragma unroll
            for (int i = 0; i < 4; i++) {
                #pragma unroll
                for (int j = 0; j < 4; j++) {
                    const Q8 &p = a_tile[k][y + 16 * i], &q = b_tile[k][x + 16 * j];
                    int dot = 0;
                    #pragma unroll
                    for (int word = 0; word < 8; word++) dot = dot4(p.values[word], q.values[word], dot);
                    sums[i][j] = __builtin_fmaf((float)p.scale * (float)q.scale, dot, sums[i][j]);
                }
            }
        }
        group_barrier();
    }
    #pragma unroll
    for (int i = 0; i < 4; i++) {
        #pragma unroll
        for (int j = 0; j < 4; j++) c[(top + y + 16 * i) * c_columns + left + x + 16 * j] = sums[i][j];
    }
}
