#define GROUP_X 32
#define GROUP_Y 8
#include "library.h"

struct Q4K { f16 scale, min; u32 packed[3]; int4 nibbles[4][2]; };
struct Q8K { float scale; int values[8][2][4]; short sums[8][2]; };

KERNEL matvec_q4k(IN_2D(Q4K, weights), IN(Q8K, x), OUT(float, y)) {
    u32 me = local_x(), row = global_y(), blocks = weights_columns, pair = me % 8 / 2, half = me % 2;
    if (row >= weights_rows) return;
    weights += (u64)row * blocks;
    float sum = 0.0f;
    #pragma unroll 2
    for (u32 block = me / 8; block < blocks; block += 4) {
        const Q4K &w = weights[block];
        int4 nibbles = w.nibbles[pair][half];
        int scaled = 0, offset = 0;
        #pragma unroll
        for (int odd = 0; odd < 2; odd++) {
            u32 run = 2 * pair + odd, shift = run % 4 * 8;
            int dot = 0;
            #pragma unroll
            for (int j = 0; j < 4; j++) dot = dot4(nibbles[j] >> 4 * odd & 0x0F0F0F0F, x[block].values[run][half][j], dot);
            int scales = w.packed[0] >> shift, mins = w.packed[1] >> shift, rest = w.packed[2] >> shift;
            int high_scale = (rest & 15) | (scales >> 2 & 48), high_min = (rest >> 4 & 15) | (mins >> 2 & 48);
            scaled += (run < 4 ? scales & 63 : high_scale) * dot;
            offset += (run < 4 ? mins & 63 : high_min) * x[block].sums[run][half];
        }
        sum += x[block].scale * ((float)w.scale * scaled - (float)w.min * offset);
    }
    sum = sum_of_32(sum);
    if (me == 0) y[row] = sum;
}
