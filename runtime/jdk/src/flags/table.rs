//! The names and types of HotSpot's `-XX:` flags, from all supported releases and architectures.
//!
//! `hotspot.txt`, which `collect.py` writes, is searched as text, so it costs nothing until a flag is looked up. A line
//! has a name, then `lax` if [`Flag::is_lax`], then what the flag is in the newest release that has it:
//!
//! ```text
//! MaxInlineLevel intx C2 product
//! CreateMinidumpOnCrash alias CreateCoredumpOnCrash
//! G1ConcRefinementGreenZone lax size_t product
//! SuspendRetryCount lax
//! ```

use memchr::memmem;

const TABLE: &str = include_str!("hotspot.txt");

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Flag {
    pub name: &'static str,
    /// The C++ type, such as `size_t`. It is empty if every release ignores the flag.
    pub type_name: &'static str,
    /// Such as `C2 diagnostic`.
    pub kind: &'static str,
    /// Any form is taken, because some release ignores the flag as obsolete, or gives it another sort of value.
    pub is_lax: bool,
}

/// Looks a name up. An alias leads to the flag that it stands for.
pub fn find(name: &str) -> Option<Flag> {
    let start = memmem::find(TABLE.as_bytes(), format!("\n{name} ").as_bytes())? + 1;
    let (name, rest) = TABLE[start..].lines().next()?.split_once(' ')?;
    let is_lax = rest.starts_with("lax");
    match rest.trim_start_matches("lax").trim_start().split_once(' ').unwrap_or_default() {
        ("alias", other) => find(other),
        (type_name, kind) => Some(Flag { name, type_name, kind, is_lax }),
    }
}

pub fn names() -> impl Iterator<Item = &'static str> {
    TABLE.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split(' ').next())
}
