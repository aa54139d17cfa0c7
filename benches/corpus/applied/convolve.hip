#define GROUP_X 16
#define GROUP_Y 16
#include "prelude.h"

DEVICE int clamp(int v, int low, int high) { return v < low ? low : v > high ? high : v; }

KERNEL convolve(const float *__restrict image, u64 height, u64 width, const float (*__restrict weights)[5], u64,
                float *__restrict out, u64, u64) {
    __shared__ float tile[20][20];
    int tx = local_x(), ty = local_y(), left = group_x() * 16, top = group_y() * 16;
    #pragma unroll
    for (int i = ty * 16 + tx; i < 400; i += 256) {
        int row = i / 20, column = i % 20;
        tile[row][column] = image[clamp(top + row - 2, 0, height - 1) * width + clamp(left + column - 2, 0, width - 1)];
    }
    group_barrier();
    u32 x = left + tx, y = top + ty;
    if (x >= width || y >= height) return;
    float sum = 0.0f;
    #pragma unroll
    for (int row = 0; row < 5; row++)
        #pragma unroll
        for (int column = 0; column < 5; column++) sum += weights[row][column] * tile[ty + row][tx + column];
    out[y * width + x] = sum;
}
