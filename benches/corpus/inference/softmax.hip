#define GROUP_X 256
#define GROUP_Y 1
#include "../common.h"

KERNEL softmax(IN(float, x), OUT(float, y), int n) {
    x += (u64)group_x() * n;
    y += (u64)group_x() * n;
    float greatest = -__builtin_inff(), total = 0.0f;
    #pragma unroll 4
    for (int i = local_x(); i < n; i += 256) greatest = __builtin_fmaxf(greatest, x[i]);
    greatest = group_max(greatest);
    #pragma unroll 4
    for (int i = local_x(); i < n; i += 256) total += __builtin_expf(x[i] - greatest);
    float inverse = 1.0f / group_sum(total);
    #pragma unroll 4
    for (int i = local_x(); i < n; i += 256) y[i] = __builtin_expf(x[i] - greatest) * inverse;
}
