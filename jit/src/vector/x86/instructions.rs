//! Which instruction does an operation on lanes of a kind: for AVX2, and for AVX-512. `INVALID` is what the translation
//! knows the target to lack.

use brolga_classfile::Kind::{self, *};
use iced_x86::Code::{self, *};

use crate::ir::{Binary, Comparison, Unary};
use crate::vector::form::Logic;

pub type Codes = [Code; 2];

pub const MOVE: Codes = [VEX_Vmovdqu_ymm_ymmm256, EVEX_Vmovdqu64_zmm_k1z_zmmm512];
pub const XOR: Codes = [VEX_Vpxor_ymm_ymm_ymmm256, EVEX_Vpxord_zmm_k1z_zmm_zmmm512b32];
pub const MULTIPLY_HALVES: Codes = [VEX_Vpmuludq_ymm_ymm_ymmm256, EVEX_Vpmuludq_zmm_k1z_zmm_zmmm512b64];
pub const PERMUTE: Codes = [VEX_Vpermd_ymm_ymm_ymmm256, EVEX_Vpermd_zmm_k1z_zmm_zmmm512b32];
pub const UPPER_HALF: Codes = [VEX_Vextracti128_xmmm128_ymm_imm8, EVEX_Vextracti64x4_ymmm256_k1z_zmm_imm8];
pub const JOIN_HALVES: Codes = [VEX_Vinserti128_ymm_ymm_xmmm128_imm8, EVEX_Vinserti64x4_zmm_k1z_zmm_ymmm256_imm8];
pub const FIRST_BLOCK: Codes = [VEX_Vbroadcasti128_ymm_m128, EVEX_Vbroadcasti32x4_zmm_k1z_m128];
pub const INSERT_BLOCK: Codes = [VEX_Vinserti128_ymm_ymm_xmmm128_imm8, EVEX_Vinserti32x4_zmm_k1z_zmm_xmmm128_imm8];

pub fn lanewise(op: Binary, lanes: Kind) -> Codes {
    use Binary::*;
    match (op, lanes) {
        (Add, Byte) => [VEX_Vpaddb_ymm_ymm_ymmm256, EVEX_Vpaddb_zmm_k1z_zmm_zmmm512],
        (Add, Short) => [VEX_Vpaddw_ymm_ymm_ymmm256, EVEX_Vpaddw_zmm_k1z_zmm_zmmm512],
        (Add, Int) => [VEX_Vpaddd_ymm_ymm_ymmm256, EVEX_Vpaddd_zmm_k1z_zmm_zmmm512b32],
        (Add, Long) => [VEX_Vpaddq_ymm_ymm_ymmm256, EVEX_Vpaddq_zmm_k1z_zmm_zmmm512b64],
        (Add, Float) => [VEX_Vaddps_ymm_ymm_ymmm256, EVEX_Vaddps_zmm_k1z_zmm_zmmm512b32_er],
        (Add, Double) => [VEX_Vaddpd_ymm_ymm_ymmm256, EVEX_Vaddpd_zmm_k1z_zmm_zmmm512b64_er],
        (Sub, Byte) => [VEX_Vpsubb_ymm_ymm_ymmm256, EVEX_Vpsubb_zmm_k1z_zmm_zmmm512],
        (Sub, Short) => [VEX_Vpsubw_ymm_ymm_ymmm256, EVEX_Vpsubw_zmm_k1z_zmm_zmmm512],
        (Sub, Int) => [VEX_Vpsubd_ymm_ymm_ymmm256, EVEX_Vpsubd_zmm_k1z_zmm_zmmm512b32],
        (Sub, Long) => [VEX_Vpsubq_ymm_ymm_ymmm256, EVEX_Vpsubq_zmm_k1z_zmm_zmmm512b64],
        (Sub, Float) => [VEX_Vsubps_ymm_ymm_ymmm256, EVEX_Vsubps_zmm_k1z_zmm_zmmm512b32_er],
        (Sub, Double) => [VEX_Vsubpd_ymm_ymm_ymmm256, EVEX_Vsubpd_zmm_k1z_zmm_zmmm512b64_er],
        (Mul, Short) => [VEX_Vpmullw_ymm_ymm_ymmm256, EVEX_Vpmullw_zmm_k1z_zmm_zmmm512],
        (Mul, Int) => [VEX_Vpmulld_ymm_ymm_ymmm256, EVEX_Vpmulld_zmm_k1z_zmm_zmmm512b32],
        (Mul, Long) => [INVALID, EVEX_Vpmullq_zmm_k1z_zmm_zmmm512b64],
        (Mul, Float) => [VEX_Vmulps_ymm_ymm_ymmm256, EVEX_Vmulps_zmm_k1z_zmm_zmmm512b32_er],
        (Mul, Double) => [VEX_Vmulpd_ymm_ymm_ymmm256, EVEX_Vmulpd_zmm_k1z_zmm_zmmm512b64_er],
        (Div, Float) => [VEX_Vdivps_ymm_ymm_ymmm256, EVEX_Vdivps_zmm_k1z_zmm_zmmm512b32_er],
        (Div, Double) => [VEX_Vdivpd_ymm_ymm_ymmm256, EVEX_Vdivpd_zmm_k1z_zmm_zmmm512b64_er],
        (And, _) => [VEX_Vpand_ymm_ymm_ymmm256, EVEX_Vpandd_zmm_k1z_zmm_zmmm512b32],
        (Or, _) => [VEX_Vpor_ymm_ymm_ymmm256, EVEX_Vpord_zmm_k1z_zmm_zmmm512b32],
        (Xor, _) => XOR,
        (Min, Int) => [VEX_Vpminsd_ymm_ymm_ymmm256, EVEX_Vpminsd_zmm_k1z_zmm_zmmm512b32],
        (Min, Long) => [INVALID, EVEX_Vpminsq_zmm_k1z_zmm_zmmm512b64],
        (Min, Float) => [VEX_Vminps_ymm_ymm_ymmm256, EVEX_Vminps_zmm_k1z_zmm_zmmm512b32_sae],
        (Min, Double) => [VEX_Vminpd_ymm_ymm_ymmm256, EVEX_Vminpd_zmm_k1z_zmm_zmmm512b64_sae],
        (Max, Int) => [VEX_Vpmaxsd_ymm_ymm_ymmm256, EVEX_Vpmaxsd_zmm_k1z_zmm_zmmm512b32],
        (Max, Long) => [INVALID, EVEX_Vpmaxsq_zmm_k1z_zmm_zmmm512b64],
        (Max, Float) => [VEX_Vmaxps_ymm_ymm_ymmm256, EVEX_Vmaxps_zmm_k1z_zmm_zmmm512b32_sae],
        (Max, Double) => [VEX_Vmaxpd_ymm_ymm_ymmm256, EVEX_Vmaxpd_zmm_k1z_zmm_zmmm512b64_sae],
        (Shl, Int) => [VEX_Vpsllvd_ymm_ymm_ymmm256, EVEX_Vpsllvd_zmm_k1z_zmm_zmmm512b32],
        (Shl, Long) => [VEX_Vpsllvq_ymm_ymm_ymmm256, EVEX_Vpsllvq_zmm_k1z_zmm_zmmm512b64],
        (Shr, Int) => [VEX_Vpsravd_ymm_ymm_ymmm256, EVEX_Vpsravd_zmm_k1z_zmm_zmmm512b32],
        (Shr, Long) => [INVALID, EVEX_Vpsravq_zmm_k1z_zmm_zmmm512b64],
        (Ushr, Int) => [VEX_Vpsrlvd_ymm_ymm_ymmm256, EVEX_Vpsrlvd_zmm_k1z_zmm_zmmm512b32],
        (Ushr, Long) => [VEX_Vpsrlvq_ymm_ymm_ymmm256, EVEX_Vpsrlvq_zmm_k1z_zmm_zmmm512b64],
        _ => [INVALID; 2],
    }
}

/// By the first lane of a vector, and by an immediate.
pub fn shift(op: Binary, lanes: Kind) -> [Codes; 2] {
    match (op, lanes) {
        (Binary::Shl, Int) => [
            [VEX_Vpslld_ymm_ymm_xmmm128, EVEX_Vpslld_zmm_k1z_zmm_xmmm128],
            [VEX_Vpslld_ymm_ymm_imm8, EVEX_Vpslld_zmm_k1z_zmmm512b32_imm8],
        ],
        (Binary::Shl, _) => [
            [VEX_Vpsllq_ymm_ymm_xmmm128, EVEX_Vpsllq_zmm_k1z_zmm_xmmm128],
            [VEX_Vpsllq_ymm_ymm_imm8, EVEX_Vpsllq_zmm_k1z_zmmm512b64_imm8],
        ],
        (Binary::Shr, Int) => [
            [VEX_Vpsrad_ymm_ymm_xmmm128, EVEX_Vpsrad_zmm_k1z_zmm_xmmm128],
            [VEX_Vpsrad_ymm_ymm_imm8, EVEX_Vpsrad_zmm_k1z_zmmm512b32_imm8],
        ],
        (Binary::Shr, _) => {
            [[INVALID, EVEX_Vpsraq_zmm_k1z_zmm_xmmm128], [INVALID, EVEX_Vpsraq_zmm_k1z_zmmm512b64_imm8]]
        }
        (_, Int) => [
            [VEX_Vpsrld_ymm_ymm_xmmm128, EVEX_Vpsrld_zmm_k1z_zmm_xmmm128],
            [VEX_Vpsrld_ymm_ymm_imm8, EVEX_Vpsrld_zmm_k1z_zmmm512b32_imm8],
        ],
        _ => [
            [VEX_Vpsrlq_ymm_ymm_xmmm128, EVEX_Vpsrlq_zmm_k1z_zmm_xmmm128],
            [VEX_Vpsrlq_ymm_ymm_imm8, EVEX_Vpsrlq_zmm_k1z_zmmm512b64_imm8],
        ],
    }
}

/// With its immediate, if it takes one.
pub fn unary(op: Unary, lanes: Kind) -> (Codes, Option<u8>) {
    let round = [VEX_Vroundpd_ymm_ymmm256_imm8, EVEX_Vrndscalepd_zmm_k1z_zmmm512b64_imm8_sae];
    let codes = match (op, lanes) {
        (Unary::Rint, _) => return (round, Some(0)),
        (Unary::Floor, _) => return (round, Some(1)),
        (Unary::Ceil, _) => return (round, Some(2)),
        (Unary::Abs, Int) => [VEX_Vpabsd_ymm_ymmm256, EVEX_Vpabsd_zmm_k1z_zmmm512b32],
        (Unary::Abs, Long) => [INVALID, EVEX_Vpabsq_zmm_k1z_zmmm512b64],
        (Unary::Sqrt, Float) => [VEX_Vsqrtps_ymm_ymmm256, EVEX_Vsqrtps_zmm_k1z_zmmm512b32_er],
        (Unary::Sqrt, Double) => [VEX_Vsqrtpd_ymm_ymmm256, EVEX_Vsqrtpd_zmm_k1z_zmmm512b64_er],
        (Unary::BitCount, Int) => [INVALID, EVEX_Vpopcntd_zmm_k1z_zmmm512b32],
        (Unary::BitCount, Long) => [INVALID, EVEX_Vpopcntq_zmm_k1z_zmmm512b64],
        (Unary::LeadingZeros, Int) => [INVALID, EVEX_Vplzcntd_zmm_k1z_zmmm512b32],
        (Unary::LeadingZeros, Long) => [INVALID, EVEX_Vplzcntq_zmm_k1z_zmmm512b64],
        _ => [INVALID; 2],
    };
    (codes, None)
}

/// Adds the product of its sources to its destination.
pub fn multiply_add(lanes: Kind) -> Codes {
    if lanes == Float {
        [VEX_Vfmadd231ps_ymm_ymm_ymmm256, EVEX_Vfmadd231ps_zmm_k1z_zmm_zmmm512b32_er]
    } else {
        [VEX_Vfmadd231pd_ymm_ymm_ymmm256, EVEX_Vfmadd231pd_zmm_k1z_zmm_zmmm512b64_er]
    }
}

/// With its immediate. AVX2 compares integers only for "equal" and "greater", and takes no immediate for that.
pub fn compare(comparison: Comparison, lanes: Kind) -> (Codes, u8) {
    let (is_equal, is_unsigned) = (comparison == Comparison::Eq, comparison == Comparison::Below);
    let codes = match lanes {
        Byte => [INVALID, EVEX_Vpcmpb_kr_k1_zmm_zmmm512_imm8],
        Short => [INVALID, EVEX_Vpcmpw_kr_k1_zmm_zmmm512_imm8],
        Int if is_unsigned => [INVALID, EVEX_Vpcmpud_kr_k1_zmm_zmmm512b32_imm8],
        Int if is_equal => [VEX_Vpcmpeqd_ymm_ymm_ymmm256, EVEX_Vpcmpd_kr_k1_zmm_zmmm512b32_imm8],
        Int => [VEX_Vpcmpgtd_ymm_ymm_ymmm256, EVEX_Vpcmpd_kr_k1_zmm_zmmm512b32_imm8],
        Long if is_unsigned => [INVALID, EVEX_Vpcmpuq_kr_k1_zmm_zmmm512b64_imm8],
        Long if is_equal => [VEX_Vpcmpeqq_ymm_ymm_ymmm256, EVEX_Vpcmpq_kr_k1_zmm_zmmm512b64_imm8],
        Long => [VEX_Vpcmpgtq_ymm_ymm_ymmm256, EVEX_Vpcmpq_kr_k1_zmm_zmmm512b64_imm8],
        Float => [VEX_Vcmpps_ymm_ymm_ymmm256_imm8, EVEX_Vcmpps_kr_k1_zmm_zmmm512b32_imm8_sae],
        _ => [VEX_Vcmppd_ymm_ymm_ymmm256_imm8, EVEX_Vcmppd_kr_k1_zmm_zmmm512b64_imm8_sae],
    };
    let predicate = match comparison {
        Comparison::Eq => 0,
        Comparison::Lt | Comparison::Below => 1,
        Comparison::Le => 2,
    };
    (codes, predicate)
}

/// Takes its second source where the mask is set, and its first elsewhere.
pub fn blend(lanes: Kind) -> Codes {
    let with_mask = match lanes {
        Byte => EVEX_Vpblendmb_zmm_k1z_zmm_zmmm512,
        Short => EVEX_Vpblendmw_zmm_k1z_zmm_zmmm512,
        Int => EVEX_Vpblendmd_zmm_k1z_zmm_zmmm512b32,
        _ => EVEX_Vpblendmq_zmm_k1z_zmm_zmmm512b64,
    };
    [VEX_Vblendvps_ymm_ymm_ymmm256_ymm, with_mask]
}

/// `Without` negates its first source.
pub fn logic(logic: Logic) -> Codes {
    match logic {
        Logic::And => [VEX_Vpand_ymm_ymm_ymmm256, VEX_Kandq_kr_kr_kr],
        Logic::Or => [VEX_Vpor_ymm_ymm_ymmm256, VEX_Korq_kr_kr_kr],
        Logic::Without => [VEX_Vpandn_ymm_ymm_ymmm256, VEX_Kandnq_kr_kr_kr],
    }
}

pub fn interleave(lanes: Kind, is_upper: bool) -> Codes {
    match (lanes, is_upper) {
        (Int, false) => [VEX_Vpunpckldq_ymm_ymm_ymmm256, EVEX_Vpunpckldq_zmm_k1z_zmm_zmmm512b32],
        (Int, true) => [VEX_Vpunpckhdq_ymm_ymm_ymmm256, EVEX_Vpunpckhdq_zmm_k1z_zmm_zmmm512b32],
        (_, false) => [VEX_Vpunpcklqdq_ymm_ymm_ymmm256, EVEX_Vpunpcklqdq_zmm_k1z_zmm_zmmm512b64],
        (_, true) => [VEX_Vpunpckhqdq_ymm_ymm_ymmm256, EVEX_Vpunpckhqdq_zmm_k1z_zmm_zmmm512b64],
    }
}

/// The narrower side takes half a vector.
pub fn convert(from: Kind, to: Kind) -> Codes {
    match (from, to) {
        (Int, Long) => [VEX_Vpmovsxdq_ymm_xmmm128, EVEX_Vpmovsxdq_zmm_k1z_ymmm256],
        (Reference, Long) => [VEX_Vpmovzxdq_ymm_xmmm128, EVEX_Vpmovzxdq_zmm_k1z_ymmm256],
        (Int, Float) => [VEX_Vcvtdq2ps_ymm_ymmm256, EVEX_Vcvtdq2ps_zmm_k1z_zmmm512b32_er],
        (Int, Double) => [VEX_Vcvtdq2pd_ymm_xmmm128, EVEX_Vcvtdq2pd_zmm_k1z_ymmm256b32_er],
        (Long, Int) => [INVALID, EVEX_Vpmovqd_ymmm256_k1z_zmm],
        (Long, Float) => [INVALID, EVEX_Vcvtqq2ps_ymm_k1z_zmmm512b64_er],
        (Long, Double) => [INVALID, EVEX_Vcvtqq2pd_zmm_k1z_zmmm512b64_er],
        (Float, Int) => [VEX_Vcvttps2dq_ymm_ymmm256, EVEX_Vcvttps2dq_zmm_k1z_zmmm512b32_sae],
        (Float, Double) => [VEX_Vcvtps2pd_ymm_xmmm128, EVEX_Vcvtps2pd_zmm_k1z_ymmm256b32_sae],
        (Double, Int) => [VEX_Vcvttpd2dq_xmm_ymmm256, EVEX_Vcvttpd2dq_ymm_k1z_zmmm512b64_sae],
        (Double, Long) => [INVALID, EVEX_Vcvttpd2qq_zmm_k1z_zmmm512b64_sae],
        (Double, Float) => [VEX_Vcvtpd2ps_xmm_ymmm256, EVEX_Vcvtpd2ps_ymm_k1z_zmmm512b64_er],
        _ => [INVALID; 2],
    }
}

/// Fills a vector from memory, or from the first lane of another.
pub fn splat(lanes: Kind) -> Codes {
    match lanes.bytes() {
        1 => [VEX_Vpbroadcastb_ymm_xmmm8, EVEX_Vpbroadcastb_zmm_k1z_xmmm8],
        2 => [VEX_Vpbroadcastw_ymm_xmmm16, EVEX_Vpbroadcastw_zmm_k1z_xmmm16],
        4 => [VEX_Vpbroadcastd_ymm_xmmm32, EVEX_Vpbroadcastd_zmm_k1z_xmmm32],
        _ => [VEX_Vpbroadcastq_ymm_xmmm64, EVEX_Vpbroadcastq_zmm_k1z_xmmm64],
    }
}

/// The load and the store of elements, for lanes of that kind.
pub fn transfer(elements: Kind, lanes: Kind) -> [Codes; 2] {
    let [bytes, shorts] = [EVEX_Vpmovdb_xmmm128_k1z_zmm, EVEX_Vpmovdw_ymmm256_k1z_zmm].map(|store| [INVALID, store]);
    let [load, store] = match (elements, lanes) {
        (Byte, Int) => return [[VEX_Vpmovsxbd_ymm_xmmm64, EVEX_Vpmovsxbd_zmm_k1z_xmmm128], bytes],
        (Boolean, Int) => return [[VEX_Vpmovzxbd_ymm_xmmm64, EVEX_Vpmovzxbd_zmm_k1z_xmmm128], bytes],
        (Short, Int) => return [[VEX_Vpmovsxwd_ymm_xmmm128, EVEX_Vpmovsxwd_zmm_k1z_ymmm256], shorts],
        (Char, Int) => return [[VEX_Vpmovzxwd_ymm_xmmm128, EVEX_Vpmovzxwd_zmm_k1z_ymmm256], shorts],
        (_, Byte) => [EVEX_Vmovdqu8_zmm_k1z_zmmm512, EVEX_Vmovdqu8_zmmm512_k1z_zmm],
        (_, Short) => [EVEX_Vmovdqu16_zmm_k1z_zmmm512, EVEX_Vmovdqu16_zmmm512_k1z_zmm],
        (_, Int | Float) => [EVEX_Vmovdqu32_zmm_k1z_zmmm512, EVEX_Vmovdqu32_zmmm512_k1z_zmm],
        _ => [EVEX_Vmovdqu64_zmm_k1z_zmmm512, EVEX_Vmovdqu64_zmmm512_k1z_zmm],
    };
    [[VEX_Vmovdqu_ymm_ymmm256, load], [VEX_Vmovdqu_ymmm256_ymm, store]]
}

/// AVX2's load and store under a mask.
pub fn masked_transfer(lanes: Kind) -> [Code; 2] {
    match lanes.bytes() {
        4 => [VEX_Vpmaskmovd_ymm_ymm_m256, VEX_Vpmaskmovd_m256_ymm_ymm],
        _ => [VEX_Vpmaskmovq_ymm_ymm_m256, VEX_Vpmaskmovq_m256_ymm_ymm],
    }
}
