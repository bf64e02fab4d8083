//! Memory sizes: their syntax, and the heap's bounds on this machine.

use brolga_runtime::heap::{MIN_HEAP_SIZE, largest_heap};
use brolga_runtime::memory::Layout;

const MB: usize = 1 << 20;
/// On a machine too small for `MaxRAMPercentage` to give this much, `MinRAMPercentage` applies instead.
const SMALL_HEAP: usize = 128 * MB;

/// Reads a number of bytes, in decimal or after `0x`, with an optional `k`, `m`, `g` or `t`.
pub fn parse(text: &str) -> Option<usize> {
    let unit = "kmgt".find(text.chars().last()?.to_ascii_lowercase());
    let digits = if unit.is_some() { &text[..text.len() - 1] } else { text };
    let (digits, radix) = digits.strip_prefix("0x").or(digits.strip_prefix("0X")).map_or((digits, 10), |it| (it, 16));
    usize::from_str_radix(digits, radix).ok()?.checked_mul(1 << unit.map_or(0, |unit| 10 * (unit + 1)))
}

/// What the options say about the heap's size.
#[derive(Debug)]
pub struct HeapRequest {
    pub initial: Option<usize>,
    pub max: Option<usize>,
    /// `-XX:MaxRAM`, which stands in for the machine's memory.
    pub memory: Option<usize>,
    /// `-XX:ErgoHeapSizeLimit`: the most that the percentages may give, unless it is zero.
    pub default_limit: usize,
    pub initial_percentage: f64,
    pub max_percentage: f64,
    pub min_percentage: f64,
    /// The most that there are addresses for.
    pub largest: usize,
}

impl Default for HeapRequest {
    fn default() -> Self {
        let (initial_percentage, max_percentage, min_percentage) = (0.0, 25.0, 50.0);
        HeapRequest {
            initial: None,
            max: None,
            memory: None,
            default_limit: 0,
            initial_percentage,
            max_percentage,
            min_percentage,
            largest: largest_heap(Layout::USUAL),
        }
    }
}

impl HeapRequest {
    /// The initial and the largest size. The machine's `memory`, and how much is `mappable`, are asked only if they
    /// depend on it.
    pub fn resolve(&self, memory: impl Fn() -> usize, mappable: impl Fn() -> usize) -> Result<(usize, usize), String> {
        let share = |percentage: f64| (self.memory.unwrap_or_else(&memory) as f64 * percentage / 100.0) as usize;
        let max = self.max.unwrap_or_else(|| {
            let usual = share(self.max_percentage);
            let size = if usual < SMALL_HEAP { share(self.min_percentage).min(SMALL_HEAP) } else { usual };
            let size = if self.default_limit > 0 { size.min(self.default_limit) } else { size };
            size.min(mappable() / 2).clamp(MIN_HEAP_SIZE, self.largest).max(self.initial.unwrap_or(0))
        });
        let initial = match self.initial {
            None if self.initial_percentage > 0.0 => share(self.initial_percentage).min(max),
            initial => initial.unwrap_or(0),
        };
        let problem = if max > self.largest {
            let place = if self.largest < largest_heap(Layout::USUAL) { " in this process" } else { "" };
            &format!("A heap of {} MB is beyond brolga's limit of {} MB{place}", max / MB, self.largest / MB)
        } else if max < MIN_HEAP_SIZE {
            "Too small maximum heap"
        } else if initial > max {
            "Initial heap size set to a larger value than the maximum heap size"
        } else {
            return Ok((initial, max));
        };
        Err(format!("Error occurred during initialization of VM\n{problem}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_units() {
        assert_eq!(["512", "2k", "3M", "1g"].map(parse), [512, 2048, 3 * MB, 1024 * MB].map(Some));
        assert_eq!(["", "m", "1x", "-1", "1.5g", "99999999t"].map(parse), [None; 6]);
    }

    #[test]
    fn the_default_heap_follows_the_memory() {
        let max = |megabytes: usize| HeapRequest::default().resolve(|| megabytes * MB, || usize::MAX).unwrap().1 / MB;
        assert_eq!([100, 400, 4096, 1 << 20].map(max), [50, 128, 1024, largest_heap(Layout::USUAL) / MB]);
    }

    #[test]
    fn the_default_heap_fits_what_can_be_mapped() {
        let max = |megabytes: usize| HeapRequest::default().resolve(|| 8192 * MB, || megabytes * MB).unwrap().1 / MB;
        assert_eq!([500, 3000, 65536].map(max), [250, 1500, 2048]);
    }
}
