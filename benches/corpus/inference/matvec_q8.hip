#define GROUP_X 128
#define GROUP_Y 1
#include "../common.h"
#include "q8.h"

struct Weights { f16 scale; i8 values[32]; };

KERNEL matvec_q8(IN(Weights, weights), IN(Q8, x), OUT(float, y)) {
    u32 t = local_x(), part = t % 4, blocks = x_len;
    weights += (u64)group_x() * blocks;
    float sum = 0.0f;
    #pragma unroll 2
    for (u32 block = t / 4; block < blocks; block += 32) {
        int dot = 0;
        #pragma unroll
        for (int j = 0; j < 2; j++)
            dot = dot4(word_at(weights[block].values + 8 * part + 4 * j), x[block].values[2 * part + j], dot);
        sum += (float)weights[block].scale * (float)x[block].scale * dot;
    }
    sum = group_sum(sum);
    if (t == 0) y[group_x()] = sum;
}
