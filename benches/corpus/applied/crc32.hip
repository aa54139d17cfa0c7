#define GROUP_X 256
#define GROUP_Y 1
#include "prelude.h"

struct Table {
    u32 entries[256];
    constexpr Table() : entries() {
        for (u32 byte = 0; byte < 256; byte++) {
            u32 crc = byte;
            for (int bit = 0; bit < 8; bit++) crc = crc & 1 ? crc >> 1 ^ 0xEDB88320 : crc >> 1;
            entries[byte] = crc;
        }
    }
};
static constexpr Table table;

KERNEL crc32(IN(u8, bytes), IN(u32, starts), OUT(u32, sums)) {
    u32 i = global_x();
    if (i >= sums_len) return;
    u32 crc = ~0u;
    #pragma unroll 4
    for (u32 k = starts[i], end = starts[i + 1]; k < end; k++) crc = table.entries[(crc ^ bytes[k]) & 255] ^ crc >> 8;
    sums[i] = ~crc;
}
