#define GROUP_X 32
#define GROUP_Y 8
#include "library.h"

struct Candidate { float logit; int expert; };

DEVICE Candidate better(Candidate a, Candidate b) {
    bool is_beaten = (b.logit > a.logit) | ((b.logit == a.logit) & (b.expert < a.expert));
    return {is_beaten ? b.logit : a.logit, is_beaten ? b.expert : a.expert};
}

template <int CONTROL> DEVICE Candidate moved(Candidate c) {
    return {dpp<CONTROL>(c.logit), __builtin_amdgcn_mov_dpp(c.expert, CONTROL, 15, 15, true)};
}

// The word of the lane 16 away.
DEVICE int across(int word) {
#ifdef __GFX9__
    return __builtin_amdgcn_ds_swizzle(word, 0x401F);
#else
    return __builtin_amdgcn_permlanex16(word, word, 0x76543210, 0xFEDCBA98, true, false);
#endif
}

template <class Combine> DEVICE float reduce_8(float value, Combine combine) {
    value = combine(value, dpp<0xB1>(value));
    value = combine(value, dpp<0x4E>(value));
    return combine(value, dpp<0x141>(value));
}

KERNEL top_k(IN(float8, logits), OUT(u32, experts), OUT(float, weights)) {
    u32 me = local_x(), token = global_y();
    if (token >= logits_len) return;
    float8 mine = logits[token * 32 + me];
    int first = me * 8;
    Candidate kept = {-__builtin_inff(), 0};
    #pragma unroll
    for (u32 rank = 0; rank < 8; rank++) {
        Candidate best = {mine[0], first};
        #pragma unroll
        for (int j = 1; j < 8; j++)
            if (mine[j] > best.logit) best = {mine[j], first + j};
        best = better(best, moved<0xB1>(best));   // quad_perm:[1,0,3,2]
        best = better(best, moved<0x4E>(best));   // quad_perm:[2,3,0,1]
        best = better(best, moved<0x141>(best));  // row_half_mirror
        best = better(best, moved<0x140>(best));  // row_mirror
        best = better(best, {__builtin_bit_cast(float, across(__builtin_bit_cast(int, best.logit))), across(best.expert)});
        #pragma unroll
        for (int j = 0; j < 8; j++) mine[j] = first + j == best.expert ? -__builtin_inff() : mine[j];
        if (me == rank) kept = best;
    }
    float weight = __builtin_expf(kept.logit - reduce_8(kept.logit, [](float a, float b) { return __builtin_fmaxf(a, b); }));
    float total = reduce_8(weight, [](float a, float b) { return a + b; });
    if (me < 8) {
        experts[token * 8 + me] = kept.expert;
        weights[token * 8 + me] = weight / total;
    }
}
