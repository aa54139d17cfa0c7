#include "../common.h"

KERNEL rms_norm(IN_2D(half8, x), IN(half8, gain), OUT_2D(half8, y), float epsilon) {
    u32 columns = x_columns;
    x += (u64)group_x() * columns;
    y += (u64)group_x() * columns;
    float squares = 0.0f;
    for (u32 i = local_x(); i < columns; i += GROUP_X) {
        float8 values = __builtin_convertvector(x[i], float8);
        float sum = values[0] * values[0];
        #pragma unroll
        for (int j = 1; j < 8; j++) sum += values[j] * values[j];
        squares += sum;
    }
    float scale = 1.0f / __builtin_sqrtf(group_sum(squares) / (8 * columns) + epsilon);
    for (u32 i = local_x(); i < columns; i += GROUP_X)
        y[i] = __builtin_convertvector(__builtin_convertvector(x[i], float8) * scale, half8) * gain[i];
}
