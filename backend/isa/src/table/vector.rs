//! Vector arithmetic.

macro_rules! vector_rows {
    ($next:ident $($rest:tt)*) => { $next! { $($rest)*

Valu Valu {
    VNop               (=)                       [0x140, 0x180, 0x180, 0x180] SHORT_ONLY;
    VMovB16            (B16 = B16)               [_, _, 0x19c, 0x19c];
    VMovB32            (B32 = B32)               [0x141, 0x181, 0x181, 0x181];
    VMovB64            (B64 = B64)               [0x178 if CDNA3, _, _, _];
    VNotB16            (B16 = B16)               [_, _, 0x1e9, 0x1e9];
    VNotB32            (B32 = B32)               [0x16b, 0x1b7, 0x1b7, 0x1b7];
    VBfrevB32          (B32 = B32)               [0x16c, 0x1b8, 0x1b8, 0x1b8];
    VFfbhU32           (B32 = B32)               [0x16d, 0x1b9, 0x1b9 "v_clz_i32_u32", 0x1b9];
    VFfbhI32           (B32 = B32)               [0x16f, 0x1bb, 0x1bb "v_cls_i32", 0x1bb];
    VFfblB32           (B32 = B32)               [0x16e, 0x1ba, 0x1ba "v_ctz_i32_b32", 0x1ba];
    VCndmaskB32        (B32 = B32 B32 Mask)      [0x100, 0x101, 0x101, 0x101] SIGN_MODIFIERS;
    VCndmaskB16        (B16 = B16 B16 Mask)      [_, _, 0x25d, 0x25d] SIGN_MODIFIERS;
    VSwapB16           (B16 = B16)               [_, _, 0x1e6, 0x1e6] SHORT_ONLY REGISTER_SOURCE READS_DESTINATION WRITES_SOURCE;
    VSwapB32           (B32 = B32)               [0x191, 0x1e5, 0x1e5, 0x1e5] SHORT_ONLY REGISTER_SOURCE READS_DESTINATION WRITES_SOURCE;
    VMovrelsB32        (B32 = B32)               [_, 0x1c3, 0x1c3, 0x1c3] READS_M0 REGISTER_SOURCE NO_SWIZZLE;
    VMovreldB32        (B32 = B32)               [_, 0x1c2, 0x1c2, 0x1c2] READS_M0 NO_SWIZZLE;
    VAccvgprMovB32     (Acc = Acc)               [0x192 if CDNA2, _, _, _] SHORT_ONLY;
    // Across lanes.
    VReadfirstlaneB32  (B32 = B32)               [0x142, 0x182, 0x182, 0x182] SHORT_ONLY SCALAR_RESULT REGISTER_SOURCE;
    VReadlaneB32       (B32 = B32 Lane)          [0x289, 0x360, 0x360, 0x360] SCALAR_RESULT REGISTER_SOURCE IGNORES_EXEC;
    VWritelaneB32      (B32 = Lane Lane)         [0x28a, 0x361, 0x361, 0x361] READS_DESTINATION IGNORES_EXEC;
    VPermlane16B32     (B32 = B32 Lane Lane)     [_, 0x377, 0x25b, 0x25b] REGISTER_SOURCE READS_DESTINATION PERMUTES;
    VPermlanex16B32    (B32 = B32 Lane Lane)     [_, 0x378, 0x25c, 0x25c] REGISTER_SOURCE READS_DESTINATION PERMUTES;
    VPermlane16VarB32  (B32 = B32 B32)           [_, _, _, 0x30f] REGISTER_SOURCE READS_DESTINATION PERMUTES;
    VPermlanex16VarB32 (B32 = B32 B32)           [_, _, _, 0x310] REGISTER_SOURCE READS_DESTINATION PERMUTES;
    VPermlane64B32     (B32 = B32)               [_, _, 0x1e7, 0x1e7] SHORT_ONLY REGISTER_SOURCE PERMUTES;
    VPermlane16SwapB32 (B32 = B32)               [0x199 if CDNA4, _, _, _] SHORT_ONLY REGISTER_SOURCE READS_DESTINATION WRITES_SOURCE PERMUTES;
    VPermlane32SwapB32 (B32 = B32)               [0x19a if CDNA4, _, _, _] SHORT_ONLY REGISTER_SOURCE READS_DESTINATION WRITES_SOURCE PERMUTES;
    VMbcntLoU32B32     (B32 = B32 B32)           [0x28c, 0x365, 0x31f, 0x31f];
    VMbcntHiU32B32     (B32 = B32 B32)           [0x28d, 0x366, 0x320, 0x320];
    // 32-bit integers.
    VAddU32            (B32 = B32 B32)           [0x134, 0x125 "v_add_nc_u32", 0x125, 0x125] CLAMPS COMMUTES;
    VSubU32            (B32 = B32 B32)           [0x135, 0x126 "v_sub_nc_u32", 0x126, 0x126] CLAMPS, swaps VSubrevU32;
    VSubrevU32         (B32 = B32 B32)           [0x136, 0x127 "v_subrev_nc_u32", 0x127, 0x127] CLAMPS, swaps VSubU32;
    VAddCoU32          (B32 Mask = B32 B32)      [0x119, 0x30f, 0x300, 0x300] CLAMPS COMMUTES;
    VSubCoU32          (B32 Mask = B32 B32)      [0x11a, 0x310, 0x301, 0x301] CLAMPS, swaps VSubrevCoU32;
    VSubrevCoU32       (B32 Mask = B32 B32)      [0x11b, 0x319, 0x302, 0x302] CLAMPS, swaps VSubCoU32;
    VAddcCoU32         (B32 Mask = B32 B32 Mask) [0x11c, 0x128 "v_add_co_ci_u32", 0x120, 0x120] CLAMPS COMMUTES;
    VSubbCoU32         (B32 Mask = B32 B32 Mask) [0x11d, 0x129 "v_sub_co_ci_u32", 0x121, 0x121] CLAMPS, swaps VSubbrevCoU32;
    VSubbrevCoU32      (B32 Mask = B32 B32 Mask) [0x11e, 0x12a "v_subrev_co_ci_u32", 0x122, 0x122] CLAMPS, swaps VSubbCoU32;
    VAddI32            (B32 = B32 B32)           [0x29c, 0x37f "v_add_nc_i32", 0x326, 0x326] CLAMPS COMMUTES;
    VMulI32I24         (B32 = B32 B32)           [0x106, 0x109, 0x109, 0x109] CLAMPS COMMUTES;
    VMulU32U24         (B32 = B32 B32)           [0x108, 0x10b, 0x10b, 0x10b] CLAMPS COMMUTES;
    VSubI32            (B32 = B32 B32)           [0x29d, 0x376 "v_sub_nc_i32", 0x325, 0x325] CLAMPS;
    VMulHiI32I24       (B32 = B32 B32)           [0x107, 0x10a, 0x10a, 0x10a] COMMUTES;
    VMulHiU32U24       (B32 = B32 B32)           [0x109, 0x10c, 0x10c, 0x10c] COMMUTES;
    VMinI32            (B32 = B32 B32)           [0x10c, 0x111, 0x111, 0x111] COMMUTES;
    VMinU32            (B32 = B32 B32)           [0x10e, 0x113, 0x113, 0x113] COMMUTES;
    VMaxI32            (B32 = B32 B32)           [0x10d, 0x112, 0x112, 0x112] COMMUTES;
    VMaxU32            (B32 = B32 B32)           [0x10f, 0x114, 0x114, 0x114] COMMUTES;
    VAndB32            (B32 = B32 B32)           [0x113, 0x11b, 0x11b, 0x11b] COMMUTES;
    VOrB32             (B32 = B32 B32)           [0x114, 0x11c, 0x11c, 0x11c] COMMUTES;
    VXorB32            (B32 = B32 B32)           [0x115, 0x11d, 0x11d, 0x11d] COMMUTES;
    VXnorB32           (B32 = B32 B32)           [0x13d if FMAC, 0x11e, 0x11e, 0x11e] COMMUTES;
    VLshlrevB32        (B32 = B32 B32)           [0x112, 0x11a, 0x118, 0x118];
    VLshrrevB32        (B32 = B32 B32)           [0x110, 0x116, 0x119, 0x119];
    VAshrrevI32        (B32 = B32 B32)           [0x111, 0x118, 0x11a, 0x11a];
    VBcntU32B32        (B32 = B32 B32)           [0x28b, 0x364, 0x31e, 0x31e];
    VBfmB32            (B32 = B32 B32)           [0x293, 0x363, 0x31d, 0x31d];
    VMadI32I24         (B32 = B32 B32 B32)       [0x1c2, 0x142, 0x20a, 0x20a] CLAMPS COMMUTES;
    VMadU32U24         (B32 = B32 B32 B32)       [0x1c3, 0x143, 0x20b, 0x20b] CLAMPS COMMUTES;
    VSadU8             (B32 = B32 B32 B32)       [0x1d9, 0x15a, 0x222, 0x222] CLAMPS;
    VSadU16            (B32 = B32 B32 B32)       [0x1db, 0x15c, 0x224, 0x224] CLAMPS;
    VSadU32            (B32 = B32 B32 B32)       [0x1dc, 0x15d, 0x225, 0x225] CLAMPS;
    VBfeU32            (B32 = B32 B32 B32)       [0x1c8, 0x148, 0x210, 0x210];
    VBfeI32            (B32 = B32 B32 B32)       [0x1c9, 0x149, 0x211, 0x211];
    VBfiB32            (B32 = B32 B32 B32)       [0x1ca, 0x14a, 0x212, 0x212];
    VAlignbitB32       (B32 = B32 B32 B32)       [0x1ce, 0x14e, 0x216, 0x216];
    VAlignbyteB32      (B32 = B32 B32 B32)       [0x1cf, 0x14f, 0x217, 0x217];
    VPermB32           (B32 = B32 B32 B32)       [0x1ed, 0x344, 0x244, 0x244];
    VLshlOrB32         (B32 = B32 B32 B32)       [0x200, 0x36f, 0x256, 0x256];
    VAndOrB32          (B32 = B32 B32 B32)       [0x201, 0x371, 0x257, 0x257];
    VOr3B32            (B32 = B32 B32 B32)       [0x202, 0x372, 0x258, 0x258];
    VXor3B32           (B32 = B32 B32 B32)       [_, 0x178, 0x240, 0x240];
    VXadU32            (B32 = B32 B32 B32)       [0x1f3, 0x345, 0x245, 0x245];
    VLshlAddU32        (B32 = B32 B32 B32)       [0x1fd, 0x346, 0x246, 0x246];
    VAddLshlU32        (B32 = B32 B32 B32)       [0x1fe, 0x347, 0x247, 0x247];
    VAdd3U32           (B32 = B32 B32 B32)       [0x1ff, 0x36d, 0x255, 0x255];
    VMin3I32           (B32 = B32 B32 B32)       [0x1d1, 0x152, 0x21a, 0x21a];
    VMin3U32           (B32 = B32 B32 B32)       [0x1d2, 0x153, 0x21b, 0x21b];
    VMax3I32           (B32 = B32 B32 B32)       [0x1d4, 0x155, 0x21d, 0x21d];
    VMax3U32           (B32 = B32 B32 B32)       [0x1d5, 0x156, 0x21e, 0x21e];
    VMed3I32           (B32 = B32 B32 B32)       [0x1d7, 0x158, 0x220, 0x220];
    VMed3U32           (B32 = B32 B32 B32)       [0x1d8, 0x159, 0x221, 0x221];
    VMinmaxI32         (B32 = B32 B32 B32)       [_, _, 0x265, 0x265];
    VMinmaxU32         (B32 = B32 B32 B32)       [_, _, 0x263, 0x263];
    VMaxminI32         (B32 = B32 B32 B32)       [_, _, 0x264, 0x264];
    VMaxminU32         (B32 = B32 B32 B32)       [_, _, 0x262, 0x262];
    // `simm16` holds the truth table.
    VBitop3B32         (B32 = B32 B32 B32)       [0x234 if CDNA4, _, _, _] TRUTH_TABLE;
    VBitop3B16         (B16 = B16 B16 B16)       [0x233 if CDNA4, _, _, _] TRUTH_TABLE;
    VAshrPkI8I32       (B16 = B32 B32 B32)       [0x265 if CDNA4, _, _, _];
    VAshrPkU8I32       (B16 = B32 B32 B32)       [0x266 if CDNA4, _, _, _];
    VCvtPkU16U32       (B32 = B32 B32)           [0x297, 0x36a, 0x323, 0x323];
    VCvtPkI16I32       (B32 = B32 B32)           [0x298, 0x36b, 0x324, 0x324];
    // 16-bit integers.
    VAddU16            (B16 = B16 B16)           [0x126, 0x303 "v_add_nc_u16", 0x303, 0x303] CLAMPS COMMUTES;
    VSubU16            (B16 = B16 B16)           [0x127, 0x304 "v_sub_nc_u16", 0x304, 0x304] CLAMPS;
    VSubrevU16         (B16 = B16 B16)           [0x128, _, _, _] CLAMPS;
    VAddI16            (B16 = B16 B16)           [0x29e, 0x30d "v_add_nc_i16", 0x30d, 0x30d] CLAMPS COMMUTES;
    VSubI16            (B16 = B16 B16)           [0x29f, 0x30e "v_sub_nc_i16", 0x30e, 0x30e] CLAMPS;
    VMulLoU16          (B16 = B16 B16)           [0x129, 0x305, 0x305, 0x305] COMMUTES;
    VMinU16            (B16 = B16 B16)           [0x131, 0x30b, 0x30b, 0x30b] COMMUTES;
    VMinI16            (B16 = B16 B16)           [0x132, 0x30c, 0x30c, 0x30c] COMMUTES;
    VMaxU16            (B16 = B16 B16)           [0x12f, 0x309, 0x309, 0x309] COMMUTES;
    VMaxI16            (B16 = B16 B16)           [0x130, 0x30a, 0x30a, 0x30a] COMMUTES;
    VAndB16            (B16 = B16 B16)           [_, _, 0x362, 0x362] COMMUTES;
    VOrB16             (B16 = B16 B16)           [_, _, 0x363, 0x363] COMMUTES;
    VXorB16            (B16 = B16 B16)           [_, _, 0x364, 0x364] COMMUTES;
    VLshlrevB16        (B16 = B16 B16)           [0x12a, 0x314, 0x338, 0x338];
    VLshrrevB16        (B16 = B16 B16)           [0x12b, 0x307, 0x339, 0x339];
    VAshrrevI16        (B16 = B16 B16)           [0x12c, 0x308, 0x33a, 0x33a];
    VMadU16            (B16 = B16 B16 B16)       [0x204, 0x340, 0x241, 0x241] CLAMPS COMMUTES;
    VMadI16            (B16 = B16 B16 B16)       [0x205, 0x35e, 0x253, 0x253] CLAMPS COMMUTES;
    VMadLegacyU16      (B16 = B16 B16 B16)       [0x1eb, _, _, _] CLAMPS COMMUTES;
    VMadLegacyI16      (B16 = B16 B16 B16)       [0x1ec, _, _, _] CLAMPS COMMUTES;
    VMadU32U16         (B32 = B16 B16 B32)       [0x1f1, 0x373, 0x259, 0x259] CLAMPS COMMUTES;
    VMadI32I16         (B32 = B16 B16 B32)       [0x1f2, 0x375, 0x25a, 0x25a] CLAMPS COMMUTES;
    VMin3I16           (B16 = B16 B16 B16)       [0x1f5, 0x352, 0x24a, 0x24a];
    VMin3U16           (B16 = B16 B16 B16)       [0x1f6, 0x353, 0x24b, 0x24b];
    VMax3I16           (B16 = B16 B16 B16)       [0x1f8, 0x355, 0x24d, 0x24d];
    VMax3U16           (B16 = B16 B16 B16)       [0x1f9, 0x356, 0x24e, 0x24e];
    VMed3I16           (B16 = B16 B16 B16)       [0x1fb, 0x358, 0x250, 0x250];
    VMed3U16           (B16 = B16 B16 B16)       [0x1fc, 0x359, 0x251, 0x251];
    VCvtI32I16         (B32 = B16)               [_, _, 0x1ea, 0x1ea];
    VCvtU32U16         (B32 = B16)               [_, _, 0x1eb, 0x1eb];
    VSatPkU8I16        (B16 = B32)               [0x18f, 0x1e2, 0x1e2, 0x1e2];
    // Single and half precision.
    VAddF32            (F32 = F32 F32)           [0x101, 0x103, 0x103, 0x103] COMMUTES;
    VAddF16            (F16 = F16 F16)           [0x11f, 0x132, 0x132, 0x132] COMMUTES;
    VSubF32            (F32 = F32 F32)           [0x102, 0x104, 0x104, 0x104], swaps VSubrevF32;
    VSubF16            (F16 = F16 F16)           [0x120, 0x133, 0x133, 0x133], swaps VSubrevF16;
    VSubrevF32         (F32 = F32 F32)           [0x103, 0x105, 0x105, 0x105], swaps VSubF32;
    VSubrevF16         (F16 = F16 F16)           [0x121, 0x134, 0x134, 0x134], swaps VSubF16;
    VMulF32            (F32 = F32 F32)           [0x105, 0x108, 0x108, 0x108] COMMUTES;
    VMulF16            (F16 = F16 F16)           [0x122, 0x135, 0x135, 0x135] COMMUTES;
    VMinF32            (F32 = F32 F32)           [0x10a, 0x10f, 0x10f, 0x115 "v_min_num_f32"] COMMUTES;
    VMinF16            (F16 = F16 F16)           [0x12e, 0x13a, 0x13a, 0x130 "v_min_num_f16"] COMMUTES;
    VMaxF32            (F32 = F32 F32)           [0x10b, 0x110, 0x110, 0x116 "v_max_num_f32"] COMMUTES;
    VMaxF16            (F16 = F16 F16)           [0x12d, 0x139, 0x139, 0x131 "v_max_num_f16"] COMMUTES;
    VMacF32            (F32 = F32 F32)           [0x116 if MAD_F32, 0x11f if MAD_F32, _, _] COMMUTES READS_DESTINATION;
    VMacF16            (F16 = F16 F16)           [0x123, _, _, _] COMMUTES READS_DESTINATION;
    VFmacF32           (F32 = F32 F32)           [0x13b if FMAC, 0x12b, 0x12b, 0x12b] COMMUTES READS_DESTINATION;
    VFmacF16           (F16 = F16 F16)           [_, 0x136, 0x136, 0x136] COMMUTES READS_DESTINATION;
    VMadF32            (F32 = F32 F32 F32)       [0x1c1 if MAD_F32, 0x141 if MAD_F32, _, _] COMMUTES;
    VMadF16            (F16 = F16 F16 F16)       [0x203, _, _, _] COMMUTES;
    VFmaF32            (F32 = F32 F32 F32)       [0x1cb, 0x14b, 0x213, 0x213] COMMUTES;
    VFmaF16            (F16 = F16 F16 F16)       [0x206, 0x34b, 0x248, 0x248] COMMUTES;
    VMadLegacyF16      (F16 = F16 F16 F16)       [0x1ea, _, _, _] COMMUTES;
    VFmaLegacyF16      (F16 = F16 F16 F16)       [0x1ee, _, _, _] COMMUTES;
    VMadakF32          (F32 = F32 F32 K32)       [0x118 if MAD_F32, 0x121 if MAD_F32, _, _] COMMUTES SHORT_ONLY;
    VFmaakF32          (F32 = F32 F32 K32)       [0x118 if CDNA3, 0x12d, 0x12d, 0x12d] COMMUTES SHORT_ONLY;
    VMadmkF32          (F32 = F32 K32 F32)       [0x117 if MAD_F32, 0x120 if MAD_F32, _, _] SHORT_ONLY;
    VFmamkF32          (F32 = F32 K32 F32)       [0x117 if CDNA3, 0x12c, 0x12c, 0x12c] SHORT_ONLY;
    VFmaakF16          (F16 = F16 F16 K16)       [_, 0x138, 0x138, 0x138] COMMUTES SHORT_ONLY;
    VFmamkF16          (F16 = F16 K16 F16)       [_, 0x137, 0x137, 0x137] SHORT_ONLY;
    VMin3F32           (F32 = F32 F32 F32)       [0x1d0, 0x151, 0x219, 0x229 "v_min3_num_f32"];
    VMin3F16           (F16 = F16 F16 F16)       [0x1f4, 0x351, 0x249, 0x22b "v_min3_num_f16"];
    VMax3F32           (F32 = F32 F32 F32)       [0x1d3, 0x154, 0x21c, 0x22a "v_max3_num_f32"];
    VMax3F16           (F16 = F16 F16 F16)       [0x1f7, 0x354, 0x24c, 0x22c "v_max3_num_f16"];
    VMed3F32           (F32 = F32 F32 F32)       [0x1d6, 0x157, 0x21f, 0x231 "v_med3_num_f32"];
    VMed3F16           (F16 = F16 F16 F16)       [0x1fa, 0x357, 0x24f, 0x232 "v_med3_num_f16"];
    VMinmaxF32         (F32 = F32 F32 F32)       [_, _, 0x25f, 0x268 "v_minmax_num_f32"];
    VMinmaxF16         (F16 = F16 F16 F16)       [_, _, 0x261, 0x26a "v_minmax_num_f16"];
    VMaxminF32         (F32 = F32 F32 F32)       [_, _, 0x25e, 0x269 "v_maxmin_num_f32"];
    VMaxminF16         (F16 = F16 F16 F16)       [_, _, 0x260, 0x26b "v_maxmin_num_f16"];
    VDivFixupF32       (F32 = F32 F32 F32)       [0x1de, 0x15f, 0x227, 0x227];
    VDivFixupF16       (F16 = F16 F16 F16)       [0x207, 0x35f, 0x254, 0x254];
    VDivFixupLegacyF16 (F16 = F16 F16 F16)       [0x1ef, _, _, _];
    VFractF32          (F32 = F32)               [0x15b, 0x1a0, 0x1a0, 0x1a0];
    VFractF16          (F16 = F16)               [0x188, 0x1df, 0x1df, 0x1df];
    VTruncF32          (F32 = F32)               [0x15c, 0x1a1, 0x1a1, 0x1a1];
    VTruncF16          (F16 = F16)               [0x186, 0x1dd, 0x1dd, 0x1dd];
    VCeilF32           (F32 = F32)               [0x15d, 0x1a2, 0x1a2, 0x1a2];
    VCeilF16           (F16 = F16)               [0x185, 0x1dc, 0x1dc, 0x1dc];
    VRndneF32          (F32 = F32)               [0x15e, 0x1a3, 0x1a3, 0x1a3];
    VRndneF16          (F16 = F16)               [0x187, 0x1de, 0x1de, 0x1de];
    VFloorF32          (F32 = F32)               [0x15f, 0x1a4, 0x1a4, 0x1a4];
    VFloorF16          (F16 = F16)               [0x184, 0x1db, 0x1db, 0x1db];
    VFrexpMantF32      (F32 = F32)               [0x174, 0x1c0, 0x1c0, 0x1c0];
    VFrexpMantF16      (F16 = F16)               [0x182, 0x1d9, 0x1d9, 0x1d9];
    VFrexpExpI32F32    (B32 = F32)               [0x173, 0x1bf, 0x1bf, 0x1bf];
    VFrexpExpI16F16    (B16 = F16)               [0x183, 0x1da, 0x1da, 0x1da];
    VLdexpF32          (F32 = F32 B32)           [0x288, 0x362, 0x31c, 0x31c];
    VLdexpF16          (F16 = F16 B16)           [0x133, 0x13b, 0x13b, 0x13b];
    VDivScaleF32       (F32 Mask = F32 F32 F32)  [0x1e0, 0x16d, 0x2fc, 0x2fc];
    VDivFmasF32        (F32 = F32 F32 F32)       [0x1e2, 0x16f, 0x237, 0x237] READS_VCC;
    VCvtF32I32         (F32 = B32)               [0x145, 0x185, 0x185, 0x185];
    VCvtF32U32         (F32 = B32)               [0x146, 0x186, 0x186, 0x186];
    VCvtF32F16         (F32 = F16)               [0x14b, 0x18b, 0x18b, 0x18b];
    VCvtI32F32         (B32 = F32)               [0x148, 0x188, 0x188, 0x188];
    VCvtU32F32         (B32 = F32)               [0x147, 0x187, 0x187, 0x187];
    VCvtF16F32         (F16 = F32)               [0x14a, 0x18a, 0x18a, 0x18a];
    VCvtFlrI32F32      (B32 = F32)               [0x14d, 0x18d, 0x18d "v_cvt_floor_i32_f32", 0x18d];
    VCvtRpiI32F32      (B32 = F32)               [0x14c, 0x18c, 0x18c "v_cvt_nearest_i32_f32", 0x18c];
    VCvtF16U16         (F16 = B16)               [0x179, 0x1d0, 0x1d0, 0x1d0];
    VCvtF16I16         (F16 = B16)               [0x17a, 0x1d1, 0x1d1, 0x1d1];
    VCvtU16F16         (B16 = F16)               [0x17b, 0x1d2, 0x1d2, 0x1d2];
    VCvtI16F16         (B16 = F16)               [0x17c, 0x1d3, 0x1d3, 0x1d3];
    VCvtF32Ubyte0      (F32 = B32)               [0x151, 0x191, 0x191, 0x191];
    VCvtF32Ubyte1      (F32 = B32)               [0x152, 0x192, 0x192, 0x192];
    VCvtF32Ubyte2      (F32 = B32)               [0x153, 0x193, 0x193, 0x193];
    VCvtF32Ubyte3      (F32 = B32)               [0x154, 0x194, 0x194, 0x194];
    VCvtPkrtzF16F32    (B32 = F32 F32)           [0x296, 0x12f, 0x12f "v_cvt_pk_rtz_f16_f32", 0x12f];
    VCvtPkF16F32       (B32 = F32 F32)           [0x267 if CDNA4, _, _, _];
    VCvtPkBf16F32      (B32 = F32 F32)           [0x268 if CDNA4, _, _, _];
    VPackB32F16        (B32 = F16 F16)           [0x2a0, 0x311, 0x311, 0x311];
}

Valu Transcendental {
    VExpF32      (F32 = F32) [0x160, 0x1a5, 0x1a5, 0x1a5];
    VExpF16      (F16 = F16) [0x181, 0x1d8, 0x1d8, 0x1d8];
    VLogF32      (F32 = F32) [0x161, 0x1a7, 0x1a7, 0x1a7];
    VLogF16      (F16 = F16) [0x180, 0x1d7, 0x1d7, 0x1d7];
    VRcpF32      (F32 = F32) [0x162, 0x1aa, 0x1aa, 0x1aa];
    VRcpF16      (F16 = F16) [0x17d, 0x1d4, 0x1d4, 0x1d4];
    VRsqF32      (F32 = F32) [0x164, 0x1ae, 0x1ae, 0x1ae];
    VRsqF16      (F16 = F16) [0x17f, 0x1d6, 0x1d6, 0x1d6];
    VSqrtF32     (F32 = F32) [0x167, 0x1b3, 0x1b3, 0x1b3];
    VSqrtF16     (F16 = F16) [0x17e, 0x1d5, 0x1d5, 0x1d5];
    VSinF32      (F32 = F32) [0x169, 0x1b5, 0x1b5, 0x1b5];
    VSinF16      (F16 = F16) [0x189, 0x1e0, 0x1e0, 0x1e0];
    VCosF32      (F32 = F32) [0x16a, 0x1b6, 0x1b6, 0x1b6];
    VCosF16      (F16 = F16) [0x18a, 0x1e1, 0x1e1, 0x1e1];
    VRcpIflagF32 (F32 = F32) [0x163, 0x1ab, 0x1ab, 0x1ab];
    VSExpF32     (F32 = F32) [_, _, _, 0x280] SCALAR_RESULT SCALAR_SOURCE;
    VSExpF16     (F16 = F16) [_, _, _, 0x281] SCALAR_RESULT SCALAR_SOURCE;
    VSLogF32     (F32 = F32) [_, _, _, 0x282] SCALAR_RESULT SCALAR_SOURCE;
    VSLogF16     (F16 = F16) [_, _, _, 0x283] SCALAR_RESULT SCALAR_SOURCE;
    VSRcpF32     (F32 = F32) [_, _, _, 0x284] SCALAR_RESULT SCALAR_SOURCE;
    VSRcpF16     (F16 = F16) [_, _, _, 0x285] SCALAR_RESULT SCALAR_SOURCE;
    VSRsqF32     (F32 = F32) [_, _, _, 0x286] SCALAR_RESULT SCALAR_SOURCE;
    VSRsqF16     (F16 = F16) [_, _, _, 0x287] SCALAR_RESULT SCALAR_SOURCE;
    VSSqrtF32    (F32 = F32) [_, _, _, 0x288] SCALAR_RESULT SCALAR_SOURCE;
    VSSqrtF16    (F16 = F16) [_, _, _, 0x289] SCALAR_RESULT SCALAR_SOURCE;
}

Valu Multiply {
    VMulLoU32  (B32 = B32 B32)          [0x285, 0x169, 0x32c, 0x32c] COMMUTES;
    VMulHiU32  (B32 = B32 B32)          [0x286, 0x16a, 0x32d, 0x32d] COMMUTES;
    VMulHiI32  (B32 = B32 B32)          [0x287, 0x16c, 0x32e, 0x32e] COMMUTES;
    VMadU64U32 (B64 Mask = B32 B32 B64) [0x1e8, 0x176, 0x2fe, 0x2fe "v_mad_co_u64_u32"] CLAMPS COMMUTES;
    VMadI64I32 (I64 Mask = B32 B32 I64) [0x1e9, 0x177, 0x2ff, 0x2ff "v_mad_co_i64_i32"] CLAMPS COMMUTES;
}

Valu Wide {
    VLshlrevB64 (B64 = B32 B64)     [0x28f, 0x2ff, 0x33c, 0x11f] ONE_SCALAR;
    VLshrrevB64 (B64 = B32 B64)     [0x290, 0x300, 0x33d, 0x33d] ONE_SCALAR;
    VAshrrevI64 (I64 = B32 I64)     [0x291, 0x301, 0x33e, 0x33e] ONE_SCALAR;
    VLshlAddU64 (B64 = B64 B32 B64) [0x208 if CDNA3, _, _, _];
}

Valu Double {
    VAddF64         (F64 = F64 F64)          [0x280, 0x164, 0x327, 0x102] COMMUTES;
    VMulF64         (F64 = F64 F64)          [0x281, 0x165, 0x328, 0x106] COMMUTES;
    VMinF64         (F64 = F64 F64)          [0x282, 0x166, 0x329, 0x10d "v_min_num_f64"] COMMUTES;
    VMaxF64         (F64 = F64 F64)          [0x283, 0x167, 0x32a, 0x10e "v_max_num_f64"] COMMUTES;
    VFmaF64         (F64 = F64 F64 F64)      [0x1cc, 0x14c, 0x214, 0x214] COMMUTES;
    VFmacF64        (F64 = F64 F64)          [0x104 if CDNA2, _, _, _] COMMUTES READS_DESTINATION;
    VFractF64       (F64 = F64)              [0x172, 0x1be, 0x1be, 0x1be];
    VTruncF64       (F64 = F64)              [0x157, 0x197, 0x197, 0x197];
    VCeilF64        (F64 = F64)              [0x158, 0x198, 0x198, 0x198];
    VRndneF64       (F64 = F64)              [0x159, 0x199, 0x199, 0x199];
    VFloorF64       (F64 = F64)              [0x15a, 0x19a, 0x19a, 0x19a];
    VFrexpMantF64   (F64 = F64)              [0x171, 0x1bd, 0x1bd, 0x1bd];
    VFrexpExpI32F64 (B32 = F64)              [0x170, 0x1bc, 0x1bc, 0x1bc];
    VCvtF64I32      (F64 = B32)              [0x144, 0x184, 0x184, 0x184];
    VCvtF64U32      (F64 = B32)              [0x156, 0x196, 0x196, 0x196];
    VCvtF64F32      (F64 = F32)              [0x150, 0x190, 0x190, 0x190];
    VCvtI32F64      (B32 = F64)              [0x143, 0x183, 0x183, 0x183];
    VCvtU32F64      (B32 = F64)              [0x155, 0x195, 0x195, 0x195];
    VCvtF32F64      (F32 = F64)              [0x14f, 0x18f, 0x18f, 0x18f];
    VLdexpF64       (F64 = F64 B32)          [0x284, 0x168, 0x32b, 0x32b];
    VTrigPreopF64   (F64 = F64 B32)          [0x292, 0x174, 0x32f, 0x32f];
    VDivScaleF64    (F64 Mask = F64 F64 F64) [0x1e1, 0x16e, 0x2fd, 0x2fd];
    VDivFmasF64     (F64 = F64 F64 F64)      [0x1e3, 0x170, 0x238, 0x238] READS_VCC;
    VDivFixupF64    (F64 = F64 F64 F64)      [0x1df, 0x160, 0x228, 0x228];
}

Valu DoubleTranscendental {
    VRcpF64  (F64 = F64) [0x165, 0x1af, 0x1af, 0x1af];
    VRsqF64  (F64 = F64) [0x166, 0x1b1, 0x1b1, 0x1b1];
    VSqrtF64 (F64 = F64) [0x168, 0x1b4, 0x1b4, 0x1b4];
}

Packed Valu {
    VPkAddI16        (B16x2 = B16x2 B16x2)       [0x02, 0x02, 0x02, 0x02] COMMUTES;
    VPkAddU16        (B16x2 = B16x2 B16x2)       [0x0a, 0x0a, 0x0a, 0x0a] COMMUTES;
    VPkMinI16        (B16x2 = B16x2 B16x2)       [0x08, 0x08, 0x08, 0x08] COMMUTES;
    VPkMinU16        (B16x2 = B16x2 B16x2)       [0x0d, 0x0d, 0x0d, 0x0d] COMMUTES;
    VPkMaxI16        (B16x2 = B16x2 B16x2)       [0x07, 0x07, 0x07, 0x07] COMMUTES;
    VPkMaxU16        (B16x2 = B16x2 B16x2)       [0x0c, 0x0c, 0x0c, 0x0c] COMMUTES;
    VPkMulLoU16      (B16x2 = B16x2 B16x2)       [0x01, 0x01, 0x01, 0x01] COMMUTES;
    VPkSubI16        (B16x2 = B16x2 B16x2)       [0x03, 0x03, 0x03, 0x03];
    VPkSubU16        (B16x2 = B16x2 B16x2)       [0x0b, 0x0b, 0x0b, 0x0b];
    VPkLshlrevB16    (B16x2 = B16x2 B16x2)       [0x04, 0x04, 0x04, 0x04];
    VPkLshrrevB16    (B16x2 = B16x2 B16x2)       [0x05, 0x05, 0x05, 0x05];
    VPkAshrrevI16    (B16x2 = B16x2 B16x2)       [0x06, 0x06, 0x06, 0x06];
    VPkMadI16        (B16x2 = B16x2 B16x2 B16x2) [0x00, 0x00, 0x00, 0x00] COMMUTES;
    VPkMadU16        (B16x2 = B16x2 B16x2 B16x2) [0x09, 0x09, 0x09, 0x09] COMMUTES;
    VPkAddF16        (F16x2 = F16x2 F16x2)       [0x0f, 0x0f, 0x0f, 0x0f] COMMUTES;
    VPkMulF16        (F16x2 = F16x2 F16x2)       [0x10, 0x10, 0x10, 0x10] COMMUTES;
    VPkMinF16        (F16x2 = F16x2 F16x2)       [0x11, 0x11, 0x11, 0x1b "v_pk_min_num_f16"] COMMUTES;
    VPkMaxF16        (F16x2 = F16x2 F16x2)       [0x12, 0x12, 0x12, 0x1c "v_pk_max_num_f16"] COMMUTES;
    VPkFmaF16        (F16x2 = F16x2 F16x2 F16x2) [0x0e, 0x0e, 0x0e, 0x0e] COMMUTES;
    VPkAddF32        (F32x2 = F32x2 F32x2)       [0x32 if CDNA2, _, _, _] COMMUTES;
    VPkMulF32        (F32x2 = F32x2 F32x2)       [0x31 if CDNA2, _, _, _] COMMUTES;
    VPkFmaF32        (F32x2 = F32x2 F32x2 F32x2) [0x30 if CDNA2, _, _, _] COMMUTES;
    VPkMovB32        (F32x2 = F32x2 F32x2)       [0x33 if CDNA2, _, _, _];
    VMadMixF32       (F32 = Mixed Mixed Mixed)   [0x20 if MAD_MIX, _, _, _] COMMUTES;
    VFmaMixF32       (F32 = Mixed Mixed Mixed)   [0x20 unless MAD_MIX, 0x20, 0x20, 0x20] COMMUTES;
    VMadMixloF16     (B32 = Mixed Mixed Mixed)   [0x21 if MAD_MIX, _, _, _] COMMUTES READS_DESTINATION;
    VMadMixhiF16     (B32 = Mixed Mixed Mixed)   [0x22 if MAD_MIX, _, _, _] COMMUTES READS_DESTINATION;
    VFmaMixloF16     (B32 = Mixed Mixed Mixed)   [0x21 unless MAD_MIX, 0x21, 0x21, 0x21] COMMUTES READS_DESTINATION;
    VFmaMixhiF16     (B32 = Mixed Mixed Mixed)   [0x22 unless MAD_MIX, 0x22, 0x22, 0x22] COMMUTES READS_DESTINATION;
    VAccvgprReadB32  (B32 = Acc)                 [0x58 if ACCUMULATORS, _, _, _] NO_SELECTS;
    VAccvgprWriteB32 (Acc = B32)                 [0x59 if ACCUMULATORS, _, _, _] NO_SELECTS;
}

    } };
}
