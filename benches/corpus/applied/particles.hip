#define GROUP_X 256
#define GROUP_Y 1
#include "prelude.h"

struct alignas(16) Particle { float position[3], velocity[3], life, drag; };

KERNEL particles(OUT(Particle, all), float dt, float wall) {
    u32 i = global_x();
    if (i >= all_len) return;
    Particle p = all[i];
    if (p.life <= 0.0f) return;
    p.life -= dt;
    p.velocity[1] -= 9.81f * dt;
    float damping = 1.0f / (1.0f + p.drag * dt);
    #pragma unroll
    for (int axis = 0; axis < 3; axis++) {
        p.velocity[axis] *= damping;
        p.position[axis] += p.velocity[axis] * dt;
        if (__builtin_fabsf(p.position[axis]) > wall) {
            p.position[axis] = __builtin_copysignf(wall, p.position[axis]);
            p.velocity[axis] *= -0.5f;
        }
    }
    all[i] = p;
}
