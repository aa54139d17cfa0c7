// 32 numbers, each `scale` times a byte, with their sum. Four bytes go in a word.
struct Q8 { f16 scale, sum; int values[8]; };
