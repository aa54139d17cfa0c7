#define GROUP_X 256
#define GROUP_Y 1
#include "library.h"

// A letter's 32 scores, four to a word.
struct Matches { int4 words[2]; };

KERNEL smith_waterman(IN(Matches, profile), IN_2D(u8, subjects), OUT(int, scores), int open, int extend) {
    u32 subject = global_x(), length = subjects_rows, count = subjects_columns;
    if (subject >= count) return;
    int above[32] = {}, gaps_down[32] = {}, best = 0;
    for (u32 position = 0; position < length; position++) {
        Matches matches = profile[subjects[position * count + subject]];
        int diagonal = 0, left = 0, gap_across = 0;
        #pragma unroll
        for (int j = 0; j < 32; j++) {
            int match = (i8)(matches.words[j / 16][j / 4 % 4] >> j % 4 * 8);
            gaps_down[j] = max(gaps_down[j] - extend, above[j] - open);
            gap_across = max(gap_across - extend, left - open);
            left = max(max(max(diagonal + match, gaps_down[j]), gap_across), 0);
            diagonal = above[j];
            above[j] = left;
            best = max(best, left);
        }
    }
    scores[subject] = best;
}
