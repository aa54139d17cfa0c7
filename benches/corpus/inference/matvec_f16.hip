#define GROUP_X 32
#define GROUP_Y 4
#include "../common.h"

KERNEL matvec_f16(IN(half8, weights), IN(half8, x), OUT(f16, y)) {
    u32 me = local_x(), row = global_y(), columns = x_len;
    if (row >= y_len) return;
    weights += (u64)row * columns;
    half8 sums = 0;
    #pragma unroll 4
    for (u32 i = me; i < columns; i += 32) sums += weights[i] * x[i];
    float sum = sums[0];
    #pragma unroll
    for (int j = 1; j < 8; j++) sum += (float)sums[j];
    sum = sum_of_32(sum);
    if (me == 0) y[row] = sum;
}
