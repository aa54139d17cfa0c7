#define GROUP_X 256
#define GROUP_Y 1
#include "prelude.h"

DEVICE float group_sum(float value, float *partial) {
    u32 t = local_x();
    value = sum_of_32(value);
    if (t % 32 == 0) partial[t / 32] = value;
    group_barrier();
    float sum = 0.0f;
    #pragma unroll
    for (int i = 0; i < 8; i++) sum += partial[i];
    return sum;
}

KERNEL layer_norm(IN(float, x), IN(float, gain), IN(float, bias), OUT(float, y), float epsilon) {
    __shared__ float partial[2][8];
    int t = local_x(), n = gain_len;
    x += (u64)group_x() * n;
    y += (u64)group_x() * n;
    float sum = 0.0f, squares = 0.0f;
    for (int i = t; i < n; i += 256) sum += x[i];
    float mean = group_sum(sum, partial[0]) / n;
    for (int i = t; i < n; i += 256) squares += (x[i] - mean) * (x[i] - mean);
    float scale = 1.0f / __builtin_sqrtf(group_sum(squares, partial[1]) / n + epsilon);
    for (int i = t; i < n; i += 256) y[i] = (x[i] - mean) * scale * gain[i] + bias[i];
}
