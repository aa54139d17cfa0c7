#define GROUP_X 16
#define GROUP_Y 16
#include "../common.h"

KERNEL matmul_f16(IN_2D(half8, a), IN_2D(half8, b), OUT_2D(half8, c)) {
    #pragma clang fp contract(fast)
    __shared__ half8 a_tile[64][4], b_tile[32][16];
    u32 x = local_x(), y = local_y(), t = y * 16 + x, top = group_y() * 64, column = global_x(), terms = b_rows;
    a += (top + t / 4) * a_columns + t % 4;
    b += y * b_columns + column;
    half8 sums[4] = {};
    for (u32 start = 0; start < terms; start += 32, a += 4, b += 32 * b_columns) {
        a_tile[t / 4][t % 4] = *a;
        b_tile[y][x] = *b;
        b_tile[y + 16][x] = b[16 * b_columns];
        group_barrier();
        #pragma unroll
        for (int piece = 0; piece < 4; piece++) {
            half8 lefts[4];
            #pragma unroll
            for (int i = 0; i < 4; i++) lefts[i] = a_tile[y + 16 * i][piece];
            #pragma unroll
            for (int k = 0; k < 8; k++) {
                half8 right = b_tile[piece * 8 + k][x];
                #pragma unroll
                for (int i = 0; i < 4; i++) sums[i] += lefts[i][k] * right;
            }
        }
        group_barrier();
    }
    #pragma unroll
    for (int i = 0; i < 4; i++) c[(top + y + 16 * i) * c_columns + column] = sums[i];
}
