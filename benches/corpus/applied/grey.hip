#define GROUP_X 256
#define GROUP_Y 1
#include "prelude.h"

// As HIP's uchar4.
struct alignas(4) Rgba { u8 r, g, b, a; };

KERNEL grey(IN(Rgba, pixels), OUT(u8, luma)) {
    #pragma unroll 4
    for (u64 i = global_x(); i < pixels_len; i += global_size_x()) {
        Rgba p = pixels[i];
        luma[i] = (77 * p.r + 150 * p.g + 29 * p.b + 128) >> 8;
    }
}
