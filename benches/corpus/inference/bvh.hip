#define GROUP_X 16
#define GROUP_Y 16
#include "../common.h"

struct Vec3 { float x, y, z; };
struct alignas(16) Node { Vec3 low; u32 first; Vec3 high; u32 count; };

DEVICE float dot(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

DEVICE void clip(float low, float high, float &enter, float &leave) {
    enter = __builtin_fmaxf(enter, __builtin_fminf(low, high));
    leave = __builtin_fminf(leave, __builtin_fmaxf(low, high));
}

DEVICE float distance_to_box(const Node &node, Vec3 eye, Vec3 inverse) {
    float enter = 0.0f, leave = __builtin_inff();
    clip((node.low.x - eye.x) * inverse.x, (node.high.x - eye.x) * inverse.x, enter, leave);
    clip((node.low.y - eye.y) * inverse.y, (node.high.y - eye.y) * inverse.y, enter, leave);
    clip((node.low.z - eye.z) * inverse.z, (node.high.z - eye.z) * inverse.z, enter, leave);
    return enter <= leave ? enter : __builtin_inff();
}

KERNEL bvh(IN(Node, nodes), IN(float4, spheres), OUT_2D(u32, hits), Vec3 eye, float pixel_size) {
    u32 x = global_x(), y = global_y();
    if (x >= hits_columns || y >= hits_rows) return;
    Vec3 towards = {(x + 0.5f) * pixel_size, (y + 0.5f) * pixel_size, 1.0f};
    float scale = 1.0f / __builtin_sqrtf(dot(towards, towards));
    Vec3 direction = {towards.x * scale, towards.y * scale, scale};
    Vec3 inverse = {1.0f / direction.x, 1.0f / direction.y, 1.0f / direction.z};

    u32 stack[24], depth = 0, current = 0, hit = ~0u;
    float nearest = __builtin_inff();
    while (true) {
        u32 first = nodes[current].first, count = nodes[current].count;
        if (count == 0) {
            float left = distance_to_box(nodes[first], eye, inverse);
            float right = distance_to_box(nodes[first + 1ul], eye, inverse);
            if (__builtin_fmaxf(left, right) < nearest) stack[depth++] = left <= right ? first + 1 : first;
            if (__builtin_fminf(left, right) < nearest) {
                current = left <= right ? first : first + 1;
                continue;
            }
        }
        for (u32 index = first; index < first + count; index++) {
            float4 sphere = spheres[index];
            Vec3 offset = {sphere.x - eye.x, sphere.y - eye.y, sphere.z - eye.z};
            float along = dot(offset, direction);
            float discriminant = along * along - dot(offset, offset) + sphere.w * sphere.w;
            if (discriminant > 0.0f) {
                float distance = along - __builtin_sqrtf(discriminant);
                if (distance < nearest) nearest = distance, hit = index;
            }
        }
        if (depth == 0) break;
        current = stack[--depth];
    }
    hits[y * hits_columns + x] = hit;
}
