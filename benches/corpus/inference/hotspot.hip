#define GROUP_X 32
#define GROUP_Y 32
#include "../common.h"

struct Material { float rate, x, y, air, ambient; };

KERNEL hotspot(IN_2D(float, power), IN_2D(float, before), OUT_2D(float, after), Material m, int steps) {
    __shared__ float tile[32][32];
    int height = before_rows, width = before_columns, x = local_x(), y = local_y();
    int left = group_x() * (32 - 2 * steps) - steps, top = group_y() * (32 - 2 * steps) - steps;
    bool is_on_chip = left + x >= 0 && left + x < width && top + y >= 0 && top + y < height;
    int cell = (top + y) * width + left + x;
    float temperature = 0.0f, heating = 0.0f;
    if (is_on_chip) temperature = before[cell], heating = power[cell];

    int west = max(max(x - 1, 0), -left), east = min(min(x + 1, 31), width - 1 - left);
    int north = max(max(y - 1, 0), -top), south = min(min(y + 1, 31), height - 1 - top);
    for (int step = 0; step < steps; step++) {
        tile[y][x] = temperature;
        group_barrier();
        float across = tile[y][west] + tile[y][east], along = tile[north][x] + tile[south][x];
        temperature += m.rate * (heating + (across - 2.0f * temperature) * m.x + (along - 2.0f * temperature) * m.y +
                                 (m.ambient - temperature) * m.air);
        group_barrier();
    }
    if (is_on_chip && min(x, y) >= steps && max(x, y) < 32 - steps) after[cell] = temperature;
}
