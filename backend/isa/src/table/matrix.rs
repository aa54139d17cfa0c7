//! Matrix products, dot products, and conversions of the narrow floats that they take.

macro_rules! matrix_rows {
    ($next:ident $($rest:tt)*) => { $next! { $($rest)*

Mfma Matrix {
    // D = A B + C, on one block. The name gives the type of the sums, M x N x K, and the types of A and B.
    VMfmaF32_32x32x2F32      (B512 = B32 B32 B512)   [0x44 if ACCUMULATORS, _, _, _];
    VMfmaF32_16x16x4F32      (B128 = B32 B32 B128)   [0x45 if ACCUMULATORS, _, _, _];
    VMfmaF64_16x16x4F64      (F64x4 = B64 B64 F64x4) [0x6e if CDNA2, _, _, _];
    VMfmaF32_32x32x8F16      (B512 = B64 B64 B512)   [0x4c if ACCUMULATORS, _, _, _];
    VMfmaF32_16x16x16F16     (B128 = B64 B64 B128)   [0x4d if ACCUMULATORS, _, _, _];
    VMfmaF32_32x32x16F16     (B512 = B128 B128 B512) [0x55 if CDNA4, _, _, _];
    VMfmaF32_16x16x32F16     (B128 = B128 B128 B128) [0x54 if CDNA4, _, _, _];
    VMfmaF32_32x32x4Bf16     (B512 = B32 B32 B512)   [0x6c if ACCUMULATORS unless CDNA3, _, _, _];
    VMfmaF32_16x16x8Bf16     (B128 = B32 B32 B128)   [0x6d if ACCUMULATORS unless CDNA3, _, _, _];
    VMfmaF32_32x32x8Bf16_1k  (B512 = B64 B64 B512)   [0x66 if CDNA2 unless CDNA3, _, _, _];
    VMfmaF32_16x16x16Bf16_1k (B128 = B64 B64 B128)   [0x67 if CDNA2 unless CDNA3, _, _, _];
    VMfmaF32_32x32x8Bf16     (B512 = B64 B64 B512)   [0x60 if CDNA3, _, _, _];
    VMfmaF32_16x16x16Bf16    (B128 = B64 B64 B128)   [0x61 if CDNA3, _, _, _];
    VMfmaF32_32x32x16Bf16    (B512 = B128 B128 B512) [0x37 if CDNA4, _, _, _];
    VMfmaF32_16x16x32Bf16    (B128 = B128 B128 B128) [0x35 if CDNA4, _, _, _];
    VMfmaI32_32x32x8I8       (B512 = B32 B32 B512)   [0x54 if ACCUMULATORS unless CDNA3, _, _, _];
    VMfmaI32_16x16x16I8      (B128 = B32 B32 B128)   [0x55 if ACCUMULATORS unless CDNA3, _, _, _];
    VMfmaI32_32x32x16I8      (B512 = B64 B64 B512)   [0x56 if CDNA3, _, _, _];
    VMfmaI32_16x16x32I8      (B128 = B64 B64 B128)   [0x57 if CDNA3, _, _, _];
    VMfmaI32_32x32x32I8      (B512 = B128 B128 B512) [0x38 if CDNA4, _, _, _];
    VMfmaI32_16x16x64I8      (B128 = B128 B128 B128) [0x36 if CDNA4, _, _, _];
    VMfmaF32_16x16x32Bf8Bf8  (B128 = B64 B64 B128)   [0x70 if CDNA3, _, _, _];
    VMfmaF32_16x16x32Bf8Fp8  (B128 = B64 B64 B128)   [0x71 if CDNA3, _, _, _];
    VMfmaF32_16x16x32Fp8Bf8  (B128 = B64 B64 B128)   [0x72 if CDNA3, _, _, _];
    VMfmaF32_16x16x32Fp8Fp8  (B128 = B64 B64 B128)   [0x73 if CDNA3, _, _, _];
    VMfmaF32_32x32x16Bf8Bf8  (B512 = B64 B64 B512)   [0x74 if CDNA3, _, _, _];
    VMfmaF32_32x32x16Bf8Fp8  (B512 = B64 B64 B512)   [0x75 if CDNA3, _, _, _];
    VMfmaF32_32x32x16Fp8Bf8  (B512 = B64 B64 B512)   [0x76 if CDNA3, _, _, _];
    VMfmaF32_32x32x16Fp8Fp8  (B512 = B64 B64 B512)   [0x77 if CDNA3, _, _, _];
    // Only with 8-bit factors: `cbsz` and `blgp` are 0 for E4M3 and 1 for E5M2.
    VMfmaF32_16x16x128F8f6f4 (B128 = B256 B256 B128) [0x2d if CDNA4, _, _, _] PICKS_FORMATS;
    VMfmaF32_32x32x64F8f6f4  (B512 = B256 B256 B512) [0x2e if CDNA4, _, _, _] PICKS_FORMATS;
}

Packed Matrix {
    VWmmaF32_16x16x16F16    (Tile32 = Tile16 Tile16 Tile32) [_, _, 0x40, 0x40] NO_SELECTS;
    VWmmaF32_16x16x16Bf16   (Tile32 = Tile16 Tile16 Tile32) [_, _, 0x41, 0x41] NO_SELECTS;
    VWmmaI32_16x16x16Iu8    (Tile32 = Tile8 Tile8 Tile32)   [_, _, 0x44, 0x44] NO_SELECTS PICKS_SIGNS CLAMPS;
    VWmmaF32_16x16x16Fp8Fp8 (Tile32 = Tile8 Tile8 Tile32)   [_, _, _, 0x46] NO_SELECTS;
    VWmmaF32_16x16x16Fp8Bf8 (Tile32 = Tile8 Tile8 Tile32)   [_, _, _, 0x47] NO_SELECTS;
    VWmmaF32_16x16x16Bf8Fp8 (Tile32 = Tile8 Tile8 Tile32)   [_, _, _, 0x48] NO_SELECTS;
    VWmmaF32_16x16x16Bf8Bf8 (Tile32 = Tile8 Tile8 Tile32)   [_, _, _, 0x49] NO_SELECTS;
}

Packed Dot {
    VDot2F32F16    (F32 = F16x2 F16x2 F32)   [0x23 if DOTS, 0x13 if DOTS, 0x13, 0x13] CLAMPS;
    VDot2F32Bf16   (F32 = Bf16x2 Bf16x2 F32) [0x1a if CDNA4, _, 0x1a, 0x1a] CLAMPS;
    VDot2I32I16    (B32 = B16x2 B16x2 B32)   [0x26 if DOTS, 0x14 if DOTS, _, _] CLAMPS;
    VDot2U32U16    (B32 = B16x2 B16x2 B32)   [0x27 if DOTS, 0x15 if DOTS, _, _] CLAMPS;
    VDot4I32I8     (B32 = B32 B32 B32)       [0x28 if DOTS, 0x16 if DOTS, _, _] NO_SELECTS CLAMPS;
    VDot4I32Iu8    (B32 = B32 B32 B32)       [_, _, 0x16, 0x16] NO_SELECTS CLAMPS PICKS_SIGNS;
    VDot4U32U8     (B32 = B32 B32 B32)       [0x29 if DOTS, 0x17 if DOTS, 0x17, 0x17] NO_SELECTS CLAMPS;
    VDot8I32I4     (B32 = B32 B32 B32)       [0x2a if DOTS, 0x18 if DOTS, _, _] NO_SELECTS CLAMPS;
    VDot8I32Iu4    (B32 = B32 B32 B32)       [_, _, 0x18, 0x18] NO_SELECTS CLAMPS PICKS_SIGNS;
    VDot8U32U4     (B32 = B32 B32 B32)       [0x2b if DOTS, 0x19 if DOTS, 0x19, 0x19] NO_SELECTS CLAMPS;
    VDot4F32Fp8Bf8 (F32 = B32 B32 F32)       [_, _, _, 0x24] NO_SELECTS;
    VDot4F32Bf8Fp8 (F32 = B32 B32 F32)       [_, _, _, 0x25] NO_SELECTS;
    VDot4F32Fp8Fp8 (F32 = B32 B32 F32)       [_, _, _, 0x26] NO_SELECTS;
    VDot4F32Bf8Bf8 (F32 = B32 B32 F32)       [_, _, _, 0x27] NO_SELECTS;
}

Valu Dot {
    VDot2cF32F16  (F32 = F16x2 F16x2)   [0x137 if ACCUMULATORS, 0x102 if DOTS, 0x102 "v_dot2acc_f32_f16", _] SHORT_ONLY READS_DESTINATION;
    VDot2cF32Bf16 (F32 = Bf16x2 Bf16x2) [0x116 if CDNA4, _, _, _] SHORT_ONLY READS_DESTINATION;
    VDot2cI32I16  (B32 = B16x2 B16x2)   [0x138 if ACCUMULATORS, _, _, _] SHORT_ONLY READS_DESTINATION;
    VDot4cI32I8   (B32 = B32 B32)       [0x139 if ACCUMULATORS, 0x10d if DOTS, _, _] SHORT_ONLY READS_DESTINATION;
    VDot8cI32I4   (B32 = B32 B32)       [0x13a if ACCUMULATORS, _, _, _] SHORT_ONLY READS_DESTINATION;
}

Valu Valu {
    VCvtF32Bf16  (F32 = B16)     [0x19b if CDNA4, _, _, _];
    VCvtF32Fp8   (F32 = B32)     [0x194 if CDNA3, _, _, 0x1ec] FROM_FP8;
    VCvtF32Bf8   (F32 = B32)     [0x195 if CDNA3, _, _, 0x1ed] FROM_FP8;
    VCvtPkF32Fp8 (B64 = B16)     [0x196 if CDNA3, _, _, 0x1ee] FROM_FP8;
    VCvtPkF32Bf8 (B64 = B16)     [0x197 if CDNA3, _, _, 0x1ef] FROM_FP8;
    VCvtPkFp8F32 (B16 = F32 F32) [0x2a2 if CDNA3, _, _, 0x369] TO_FP8;
    VCvtPkBf8F32 (B16 = F32 F32) [0x2a3 if CDNA3, _, _, 0x36a] TO_FP8;
    // Stochastic rounding, with the second source as the random bits.
    VCvtSrFp8F32 (B32 = F32 B32) [0x2a4 if CDNA3, _, _, 0x36b] TO_FP8 READS_DESTINATION;
    VCvtSrBf8F32 (B32 = F32 B32) [0x2a5 if CDNA3, _, _, 0x36c] TO_FP8 READS_DESTINATION;
}

    } };
}
