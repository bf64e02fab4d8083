//! Which instruction does an operation on lanes of a kind. Lanes narrower than an `int` stand for its low bits, so they
//! have only the operations whose low bits depend on nothing else.

use brolga_classfile::Kind::{self, *};
use iced_x86::Code::{self, *};

use crate::ir::{Binary, Comparison, Unary};

/// For floating point, Java's `min` and `max` need more than this.
pub fn binary(op: Binary, lanes: Kind) -> Option<Code> {
    use Binary::*;
    Some(match (op, lanes) {
        (Add, Byte) => EVEX_Vpaddb_zmm_k1z_zmm_zmmm512,
        (Add, Short) => EVEX_Vpaddw_zmm_k1z_zmm_zmmm512,
        (Add, Int) => EVEX_Vpaddd_zmm_k1z_zmm_zmmm512b32,
        (Add, Long) => EVEX_Vpaddq_zmm_k1z_zmm_zmmm512b64,
        (Add, Float) => EVEX_Vaddps_zmm_k1z_zmm_zmmm512b32_er,
        (Add, Double) => EVEX_Vaddpd_zmm_k1z_zmm_zmmm512b64_er,
        (Sub, Byte) => EVEX_Vpsubb_zmm_k1z_zmm_zmmm512,
        (Sub, Short) => EVEX_Vpsubw_zmm_k1z_zmm_zmmm512,
        (Sub, Int) => EVEX_Vpsubd_zmm_k1z_zmm_zmmm512b32,
        (Sub, Long) => EVEX_Vpsubq_zmm_k1z_zmm_zmmm512b64,
        (Sub, Float) => EVEX_Vsubps_zmm_k1z_zmm_zmmm512b32_er,
        (Sub, Double) => EVEX_Vsubpd_zmm_k1z_zmm_zmmm512b64_er,
        (Mul, Short) => EVEX_Vpmullw_zmm_k1z_zmm_zmmm512,
        (Mul, Int) => EVEX_Vpmulld_zmm_k1z_zmm_zmmm512b32,
        (Mul, Long) => EVEX_Vpmullq_zmm_k1z_zmm_zmmm512b64,
        (Mul, Float) => EVEX_Vmulps_zmm_k1z_zmm_zmmm512b32_er,
        (Mul, Double) => EVEX_Vmulpd_zmm_k1z_zmm_zmmm512b64_er,
        (Div, Float) => EVEX_Vdivps_zmm_k1z_zmm_zmmm512b32_er,
        (Div, Double) => EVEX_Vdivpd_zmm_k1z_zmm_zmmm512b64_er,
        (And, _) => EVEX_Vpandd_zmm_k1z_zmm_zmmm512b32,
        (Or, _) => EVEX_Vpord_zmm_k1z_zmm_zmmm512b32,
        (Xor, _) => EVEX_Vpxord_zmm_k1z_zmm_zmmm512b32,
        (Min, Int) => EVEX_Vpminsd_zmm_k1z_zmm_zmmm512b32,
        (Min, Long) => EVEX_Vpminsq_zmm_k1z_zmm_zmmm512b64,
        (Max, Int) => EVEX_Vpmaxsd_zmm_k1z_zmm_zmmm512b32,
        (Max, Long) => EVEX_Vpmaxsq_zmm_k1z_zmm_zmmm512b64,
        _ => return None,
    })
}

/// By a vector of distances, and by an immediate. Unlike Java's, these do not reduce the distance.
pub fn shift(op: Binary, lanes: Kind) -> Option<[Code; 2]> {
    use Binary::*;
    Some(match (op, lanes) {
        (Shl, Int) => [EVEX_Vpsllvd_zmm_k1z_zmm_zmmm512b32, EVEX_Vpslld_zmm_k1z_zmmm512b32_imm8],
        (Shl, Long) => [EVEX_Vpsllvq_zmm_k1z_zmm_zmmm512b64, EVEX_Vpsllq_zmm_k1z_zmmm512b64_imm8],
        (Shr, Int) => [EVEX_Vpsravd_zmm_k1z_zmm_zmmm512b32, EVEX_Vpsrad_zmm_k1z_zmmm512b32_imm8],
        (Shr, Long) => [EVEX_Vpsravq_zmm_k1z_zmm_zmmm512b64, EVEX_Vpsraq_zmm_k1z_zmmm512b64_imm8],
        (Ushr, Int) => [EVEX_Vpsrlvd_zmm_k1z_zmm_zmmm512b32, EVEX_Vpsrld_zmm_k1z_zmmm512b32_imm8],
        (Ushr, Long) => [EVEX_Vpsrlvq_zmm_k1z_zmm_zmmm512b64, EVEX_Vpsrlq_zmm_k1z_zmmm512b64_imm8],
        (RotateLeft, Int) => [EVEX_Vprolvd_zmm_k1z_zmm_zmmm512b32, EVEX_Vprold_zmm_k1z_zmmm512b32_imm8],
        (RotateLeft, Long) => [EVEX_Vprolvq_zmm_k1z_zmm_zmmm512b64, EVEX_Vprolq_zmm_k1z_zmmm512b64_imm8],
        _ => return None,
    })
}

/// With its immediate, if it takes one.
pub fn unary(op: Unary, lanes: Kind) -> Option<(Code, Option<u8>)> {
    use Unary::*;
    let round = |direction: u8| Some((EVEX_Vrndscalepd_zmm_k1z_zmmm512b64_imm8_sae, Some(direction)));
    let code = match (op, lanes) {
        (Abs, Int) => EVEX_Vpabsd_zmm_k1z_zmmm512b32,
        (Abs, Long) => EVEX_Vpabsq_zmm_k1z_zmmm512b64,
        (Sqrt, Float) => EVEX_Vsqrtps_zmm_k1z_zmmm512b32_er,
        (Sqrt, Double) => EVEX_Vsqrtpd_zmm_k1z_zmmm512b64_er,
        (BitCount, Int) => EVEX_Vpopcntd_zmm_k1z_zmmm512b32,
        (BitCount, Long) => EVEX_Vpopcntq_zmm_k1z_zmmm512b64,
        (LeadingZeros, Int) => EVEX_Vplzcntd_zmm_k1z_zmmm512b32,
        (LeadingZeros, Long) => EVEX_Vplzcntq_zmm_k1z_zmmm512b64,
        (Rint, Double) => return round(0),
        (Floor, Double) => return round(1),
        (Ceil, Double) => return round(2),
        _ => return None,
    };
    Some((code, None))
}

/// The lesser or the greater, with its immediate. It orders the zeroes as Java does, but passes over a NaN.
pub fn extreme(op: Binary, lanes: Kind) -> Option<(Code, u8)> {
    const SIGN_OF_THE_CHOSEN: u8 = 4;
    let code = match lanes {
        Float => EVEX_Vrangeps_zmm_k1z_zmm_zmmm512b32_imm8_sae,
        Double => EVEX_Vrangepd_zmm_k1z_zmm_zmmm512b64_imm8_sae,
        _ => return None,
    };
    matches!(op, Binary::Min | Binary::Max).then_some((code, SIGN_OF_THE_CHOSEN | u8::from(op == Binary::Max)))
}

/// Adds the product of its sources to its destination.
pub fn multiply_add(lanes: Kind) -> Code {
    if lanes == Float { EVEX_Vfmadd231ps_zmm_k1z_zmm_zmmm512b32_er } else { EVEX_Vfmadd231pd_zmm_k1z_zmm_zmmm512b64_er }
}

/// The immediate of a floating-point comparison that holds if either operand is NaN.
pub const UNORDERED: u8 = 3;

/// With its immediate.
pub fn compare(comparison: Comparison, lanes: Kind) -> Option<(Code, u8)> {
    let code = match (lanes, comparison == Comparison::Below) {
        (Int, false) => EVEX_Vpcmpd_kr_k1_zmm_zmmm512b32_imm8,
        (Int, true) => EVEX_Vpcmpud_kr_k1_zmm_zmmm512b32_imm8,
        (Long, false) => EVEX_Vpcmpq_kr_k1_zmm_zmmm512b64_imm8,
        (Long, true) => EVEX_Vpcmpuq_kr_k1_zmm_zmmm512b64_imm8,
        (Float, _) => EVEX_Vcmpps_kr_k1_zmm_zmmm512b32_imm8_sae,
        (Double, _) => EVEX_Vcmppd_kr_k1_zmm_zmmm512b64_imm8_sae,
        _ => return None,
    };
    let predicate = match comparison {
        Comparison::Eq => 0,
        Comparison::Lt | Comparison::Below => 1,
        Comparison::Le => 2,
    };
    Some((code, predicate))
}

/// Takes its second source where the mask is set, and its first elsewhere.
pub fn blend(lanes: Kind) -> Code {
    if lanes.bytes() == 4 { EVEX_Vpblendmd_zmm_k1z_zmm_zmmm512b32 } else { EVEX_Vpblendmq_zmm_k1z_zmm_zmmm512b64 }
}

/// The narrower side takes half a vector. One to an integer gives the least value for whatever does not fit.
pub fn convert(from: Kind, to: Kind) -> Option<Code> {
    Some(match (from, to) {
        (Int, Long) => EVEX_Vpmovsxdq_zmm_k1z_ymmm256,
        (Int, Float) => EVEX_Vcvtdq2ps_zmm_k1z_zmmm512b32_er,
        (Int, Double) => EVEX_Vcvtdq2pd_zmm_k1z_ymmm256b32_er,
        (Long, Int) => EVEX_Vpmovqd_ymmm256_k1z_zmm,
        (Long, Float) => EVEX_Vcvtqq2ps_ymm_k1z_zmmm512b64_er,
        (Long, Double) => EVEX_Vcvtqq2pd_zmm_k1z_zmmm512b64_er,
        (Float, Int) => EVEX_Vcvttps2dq_zmm_k1z_zmmm512b32_sae,
        (Float, Long) => EVEX_Vcvttps2qq_zmm_k1z_ymmm256b32_sae,
        (Float, Double) => EVEX_Vcvtps2pd_zmm_k1z_ymmm256b32_sae,
        (Double, Int) => EVEX_Vcvttpd2dq_ymm_k1z_zmmm512b64_sae,
        (Double, Long) => EVEX_Vcvttpd2qq_zmm_k1z_zmmm512b64_sae,
        (Double, Float) => EVEX_Vcvtpd2ps_ymm_k1z_zmmm512b64_er,
        _ => return None,
    })
}

/// Fills a vector from memory.
pub fn splat(lanes: Kind) -> Code {
    match lanes.bytes() {
        1 => EVEX_Vpbroadcastb_zmm_k1z_xmmm8,
        2 => EVEX_Vpbroadcastw_zmm_k1z_xmmm16,
        4 => EVEX_Vpbroadcastd_zmm_k1z_xmmm32,
        _ => EVEX_Vpbroadcastq_zmm_k1z_xmmm64,
    }
}

/// The load and the store of elements, for lanes of that kind. Such a load also copies a vector.
pub fn transfer(elements: Kind, lanes: Kind) -> Option<[Code; 2]> {
    Some(match (elements, lanes) {
        (Byte, Int) => [EVEX_Vpmovsxbd_zmm_k1z_xmmm128, EVEX_Vpmovdb_xmmm128_k1z_zmm],
        (Boolean, Int) => [EVEX_Vpmovzxbd_zmm_k1z_xmmm128, EVEX_Vpmovdb_xmmm128_k1z_zmm],
        (Short, Int) => [EVEX_Vpmovsxwd_zmm_k1z_ymmm256, EVEX_Vpmovdw_ymmm256_k1z_zmm],
        (Char, Int) => [EVEX_Vpmovzxwd_zmm_k1z_ymmm256, EVEX_Vpmovdw_ymmm256_k1z_zmm],
        (Boolean | Byte, Byte) => [EVEX_Vmovdqu8_zmm_k1z_zmmm512, EVEX_Vmovdqu8_zmmm512_k1z_zmm],
        (Char | Short, Short) => [EVEX_Vmovdqu16_zmm_k1z_zmmm512, EVEX_Vmovdqu16_zmmm512_k1z_zmm],
        (Int, Int) | (Float, Float) => [EVEX_Vmovdqu32_zmm_k1z_zmmm512, EVEX_Vmovdqu32_zmmm512_k1z_zmm],
        (Long, Long) | (Double, Double) => [EVEX_Vmovdqu64_zmm_k1z_zmmm512, EVEX_Vmovdqu64_zmmm512_k1z_zmm],
        _ => return None,
    })
}
