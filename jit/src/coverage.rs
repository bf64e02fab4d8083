//! Named points in the compiler, by which the fuzzer learns which rules and paths a program has exercised.
//!
//! A point is named `family/case`. There are two ways to make one, and neither repeats a list:
//!
//! ```text
//! fired!("fold/x - x");                      marks a place, and thereby registers it
//!
//! fired!("lowering", op);                    marks a place that serves every row of a table,
//! cases!("lowering", Binary::VARIANTS);      and registers the rows
//! ```
//!
//! The linker gathers the registrations, so nothing runs at start-up. Without a schedule, passing a point only tests
//! that there is none. A family that is named after a pass is left out where the CPU lacks that pass.

#![allow(unsafe_code, reason = "the lint counts a link section as such")]

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::sync::LazyLock;

use linkme::distributed_slice;
use parking_lot::Mutex;

/// The text itself, padded with spaces. A pointer to it would be one more for the loader to relocate in every run.
pub(crate) type Name = [u8; 72];

#[distributed_slice]
pub(crate) static PLACES: [Name];

#[distributed_slice]
pub(crate) static TABLES: [fn() -> Vec<String>];

static FIRED: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());

macro_rules! fired {
    ($name:literal) => {{
        #[allow(unsafe_code, reason = "the lint counts a link section as such")]
        #[linkme::distributed_slice($crate::coverage::PLACES)]
        static PLACE: $crate::coverage::Name = $crate::coverage::padded($name);
        if brolga_runtime::execution::schedule::current().is_some() {
            $crate::coverage::record($name);
        }
    }};
    ($family:literal, $case:expr) => {
        if brolga_runtime::execution::schedule::current().is_some() {
            $crate::coverage::record(&$crate::coverage::case_name($family, &$case));
        }
    };
}

/// Listing the cases must pass no point, since recording that one would wait for the list.
macro_rules! cases {
    ($family:literal, $cases:expr) => {
        const _: () = {
            #[allow(unsafe_code, reason = "the lint counts a link section as such")]
            #[linkme::distributed_slice($crate::coverage::TABLES)]
            static TABLE: fn() -> Vec<String> =
                || IntoIterator::into_iter($cases).map(|case| $crate::coverage::case_name($family, &case)).collect();
        };
    };
}

pub(crate) const fn padded(text: &str) -> Name {
    let mut name = [b' '; size_of::<Name>()];
    name.split_at_mut(text.len()).0.copy_from_slice(text.as_bytes());
    name
}

/// A tuple such as `(Add, Int)` is spelled `Add Int`.
pub(crate) fn case_name(family: &str, case: &dyn Debug) -> String {
    format!("{family}/{}", format!("{case:?}").replace(['(', ')', ',', '"'], ""))
}

/// A case that its table leaves out is no point, and is ignored.
#[cold]
pub(crate) fn record(name: &str) {
    if let Ok(number) = points().binary_search_by(|point| point.as_str().cmp(name)) {
        FIRED.lock().insert(number);
    }
}

/// Every pair of one from each list.
pub(crate) fn pairs<A: Copy, B: Copy>(firsts: &[A], seconds: &[B]) -> impl Iterator<Item = (A, B)> {
    firsts.iter().flat_map(move |&first| seconds.iter().map(move |&second| (first, second)))
}

pub fn family(point: &str) -> &str {
    point.split_once('/').map_or(point, |(family, _)| family)
}

/// The points that this CPU can reach, sorted. A point's number is its position here.
pub fn points() -> &'static [String] {
    static POINTS: LazyLock<Vec<String>> = LazyLock::new(|| {
        let places = PLACES.iter().map(|name| String::from_utf8_lossy(name.trim_ascii_end()).into_owned());
        let names: BTreeSet<_> = places.chain(TABLES.iter().flat_map(|table| table())).collect();
        names.into_iter().filter(|name| crate::unavailable_passes().all(|pass| pass != family(name))).collect()
    });
    &POINTS
}

/// The numbers of the points that have fired since the last call, on any thread.
pub fn take_fired() -> BTreeSet<usize> {
    std::mem::take(&mut FIRED.lock())
}
