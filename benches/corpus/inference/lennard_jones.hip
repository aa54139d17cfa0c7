#define GROUP_X 256
#define GROUP_Y 1
#include "../common.h"

KERNEL lennard_jones(IN(float4, positions), IN(u32, counts), IN_2D(u32, neighbours), OUT(float4, forces), float cutoff) {
    u32 i = global_x();
    if (i >= positions_len) return;
    float4 me = positions[i], force = 0.0f;
    u32 count = counts[i];
    #pragma unroll 4
    for (u32 slot = 0; slot < count; slot++) {
        float4 d = me - positions[neighbours[slot * neighbours_columns + i]];
        float r2 = d.x * d.x + d.y * d.y + d.z * d.z;
        if (r2 < cutoff * cutoff) {
            float inverse2 = 1.0f / r2, inverse6 = inverse2 * inverse2 * inverse2;
            force.xyz += d.xyz * (inverse6 * (48.0f * inverse6 - 24.0f) * inverse2);
            force.w += 2.0f * inverse6 * (inverse6 - 1.0f);
        }
    }
    forces[i] = force;
}
