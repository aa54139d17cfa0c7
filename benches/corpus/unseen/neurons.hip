#define GROUP_X 256
#define GROUP_Y 1
#include "library.h"

struct Channel { float conductance, reversal; };
struct Gate { float midpoint, steepness; };
struct Membrane { Channel leak, calcium, potassium; Gate calcium_gate, potassium_gate; float charging, opening; };

DEVICE float current(Channel channel, float voltage) { return channel.conductance * (voltage - channel.reversal); }

DEVICE float at_rest(Gate gate, float voltage) {
    return 1.0f / (1.0f + __builtin_expf(gate.steepness * (gate.midpoint - voltage)));
}

DEVICE float speed(Gate gate, float voltage) {
    float growth = __builtin_expf(0.25f * gate.steepness * (voltage - gate.midpoint));
    return 0.5f * (growth + 1.0f / growth);
}

KERNEL neurons(IN(float, drives), OUT(float, voltages), OUT(float, shares), Membrane m, u32 steps) {
    u32 i = global_x();
    if (i >= drives_len) return;
    float drive = drives[i], voltage = voltages[i], open = shares[i];
    for (u32 step = 0; step < steps; step++) {
        float outward = current(m.leak, voltage) + at_rest(m.calcium_gate, voltage) * current(m.calcium, voltage) +
                        open * current(m.potassium, voltage);
        open += m.opening * speed(m.potassium_gate, voltage) * (at_rest(m.potassium_gate, voltage) - open);
        voltage += m.charging * (drive - outward);
    }
    voltages[i] = voltage;
    shares[i] = open;
}
