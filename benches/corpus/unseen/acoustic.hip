#define GROUP_X 32
#define GROUP_Y 16
#include "library.h"

KERNEL acoustic(const float *__restrict now, u64, u64 now_height, u64 now_width, const float *__restrict courant, u64, u64, u64,
                float *__restrict other, u64, u64, u64, u32 planes) {
    constexpr float weights[5] = {-205.0f / 24.0f, 8.0f / 5.0f, -1.0f / 5.0f, 8.0f / 315.0f, -1.0f / 560.0f};
    __shared__ float tile[24][40];
    u32 width = now_width, plane = now_height * width, column = local_x() + 4, row = local_y() + 4;
    u32 at = (__builtin_amdgcn_workgroup_id_z() * planes + 4) * plane + (global_y() + 4) * width + global_x() + 4;
    float window[9];
    #pragma unroll
    for (int i = 0; i < 8; i++) window[i + 1] = now[at + (i - 4) * plane];
    for (u32 z = 0; z < planes; z++, at += plane) {
        #pragma unroll
        for (int i = 0; i < 8; i++) window[i] = window[i + 1];
        window[8] = now[at + 4 * plane];
        float centre = window[4];
        tile[row][column] = centre;
        if (local_y() < 4) {
            tile[row - 4][column] = now[at - 4 * width];
            tile[row + 16][column] = now[at + 16 * width];
        }
        if (local_x() < 4) {
            tile[row][column - 4] = now[at - 4];
            tile[row][column + 32] = now[at + 32];
        }
        group_barrier();
        float laplacian = weights[0] * centre;
        #pragma unroll
        for (int r = 1; r <= 4; r++) {
            float along_x = tile[row][column - r] + tile[row][column + r];
            float along_y = tile[row - r][column] + tile[row + r][column];
            laplacian += weights[r] * (along_x + along_y + (window[4 - r] + window[4 + r]));
        }
        other[at] = 2.0f * centre - other[at] + courant[at] * laplacian;
        group_barrier();
    }
}
