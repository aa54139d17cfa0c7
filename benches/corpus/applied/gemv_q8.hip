#define GROUP_X 32
#define GROUP_Y 8
#include "prelude.h"

struct alignas(4) Block { signed char values[32]; _Float16 scale; };
using Run = float[32];

KERNEL gemv_q8(IN(Block, a), IN(Run, x), OUT(float, y)) {
    u32 me = local_x(), row = global_y();
    if (row >= y_len) return;
    float sum = 0.0f;
    for (u64 k = me; k < x_len; k += 32) {
        const Block &block = a[row * x_len + k];
        float dot = 0.0f;
        #pragma unroll
        for (int j = 0; j < 32; j++) dot += block.values[j] * x[k][j];
        sum += (float)block.scale * dot;
    }
    sum = sum_of_32(sum);
    if (me == 0) y[row] = sum;
}
