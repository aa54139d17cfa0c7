#define GROUP_X 32
#define GROUP_Y 8
#include "../common.h"
#include "q8.h"

struct Q4 { f16 scale; u8 nibbles[16]; };

KERNEL matvec_q4(IN_2D(Q4, weights), IN(Q8, x), OUT(float, y)) {
    u32 me = local_x(), row = global_y(), blocks = weights_columns;
    if (row >= weights_rows) return;
    weights += (u64)row * blocks;
    float sum = 0.0f;
    #pragma unroll 2
    for (u32 block = me; block < blocks; block += 32) {
        int dot = 0;
        #pragma unroll
        for (int j = 0; j < 4; j++) {
            int nibbles = word_at(weights[block].nibbles + 4 * j);
            dot = dot4(nibbles & 0x0F0F0F0F, x[block].values[j], dot);
            dot = dot4(nibbles >> 4 & 0x0F0F0F0F, x[block].values[j + 4], dot);
        }
        sum += (float)weights[block].scale * (dot * (float)x[block].scale - 8.0f * (float)x[block].sum);
    }
    sum = sum_of_32(sum);
    if (me == 0) y[row] = sum;
}
