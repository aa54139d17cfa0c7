#define GROUP_X 64
#define GROUP_Y 4
#include "../common.h"

DEVICE u32 upstream(u32 at, int velocity, u32 extent) {
    if (velocity == 1) return at == 0 ? extent - 1 : at - 1;
    if (velocity == -1) return at + 1 == extent ? 0 : at + 1;
    return at;
}

KERNEL lattice_boltzmann(const float *__restrict before, u64, u64, u64, IN_2D(u8, solid),
                         float *__restrict after, u64, u64, u64, float omega) {
    constexpr int cx[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, cy[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
    constexpr int opposites[9] = {0, 3, 4, 1, 2, 7, 8, 5, 6};
    constexpr float axial = 1.0f / 9.0f, diagonal = 1.0f / 36.0f;
    constexpr float weights[9] = {4.0f / 9.0f, axial, axial, axial, axial, diagonal, diagonal, diagonal, diagonal};
    u32 x = global_x(), y = global_y(), height = solid_rows, width = solid_columns;
    if (x >= width || y >= height) return;
    u32 plane = height * width, cell = y * width + x;
    float f[9];
    #pragma unroll
    for (int d = 0; d < 9; d++) f[d] = before[d * plane + upstream(y, cy[d], height) * width + upstream(x, cx[d], width)];
    if (solid[cell]) {
        #pragma unroll
        for (int d = 0; d < 9; d++) after[d * plane + cell] = f[opposites[d]];
        return;
    }
    float density = f[0] + f[1] + f[2] + f[3] + f[4] + f[5] + f[6] + f[7] + f[8];
    float ux = (f[1] + f[5] + f[8] - f[3] - f[6] - f[7]) / density;
    float uy = (f[2] + f[5] + f[6] - f[4] - f[7] - f[8]) / density;
    float base = 1.0f - 1.5f * (ux * ux + uy * uy);
    #pragma unroll
    for (int d = 0; d < 9; d++) {
        float along = cx[d] * ux + cy[d] * uy;
        float equilibrium = weights[d] * density * (base + along * (3.0f + 4.5f * along));
        after[d * plane + cell] = f[d] + omega * (equilibrium - f[d]);
    }
}
