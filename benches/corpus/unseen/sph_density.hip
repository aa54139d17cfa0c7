#define GROUP_X 256
#define GROUP_Y 1
#include "library.h"

KERNEL sph_density(IN(float4, particles), IN(u32, starts), OUT(float, densities), int side) {
    u32 i = global_x();
    if (i >= particles_len) return;
    float4 me = particles[i];
    int cx = me.x, cy = me.y, cz = me.z, x0 = max(cx - 1, 0), x1 = min(cx + 2, side);
    float sum = 0.0f;
    for (int z = max(cz - 1, 0); z < min(cz + 2, side); z++)
        for (int y = max(cy - 1, 0); y < min(cy + 2, side); y++) {
            u32 row = (z * side + y) * side, end = starts[row + x1];
            #pragma unroll 4
            for (u32 j = starts[row + x0]; j < end; j++) {
                float4 other = particles[j], d = me - other;
                float r2 = d.x * d.x + d.y * d.y + d.z * d.z;
                if (r2 < 1.0f) {
                    float r = __builtin_sqrtf(r2), square = (1.0f - r) * (1.0f - r);
                    sum += other.w * (square * square) * (1.0f + 4.0f * r);
                }
            }
        }
    densities[i] = sum * (10.5f / 3.14159265f);
}
