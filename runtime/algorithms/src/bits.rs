//! Gathering and scattering the bits of a word. Each function gives `None` on a CPU that has no instruction for it.

/// The bits of `value` that `mask` has, moved together at the low end.
#[inline]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables, reason = "only x86-64 has the instruction"))]
pub fn compress(value: u64, mask: u64) -> Option<u64> {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("bmi2") {
        // SAFETY: the CPU has the feature.
        return Some(unsafe { std::arch::x86_64::_pext_u64(value, mask) });
    }
    None
}

/// The low bits of `value`, spread out to the places that `mask` has.
#[inline]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables, reason = "only x86-64 has the instruction"))]
pub fn expand(value: u64, mask: u64) -> Option<u64> {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("bmi2") {
        // SAFETY: the CPU has the feature.
        return Some(unsafe { std::arch::x86_64::_pdep_u64(value, mask) });
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bits_keep_their_order() {
        let (packed, mask, spread) = (0b1101, 0x8000_0000_0100_0011, 0x8000_0000_0100_0001);
        assert!(compress(spread | !mask, mask).is_none_or(|bits| bits == packed));
        assert!(expand(packed | !0 << 4, mask).is_none_or(|bits| bits == spread));
    }
}
