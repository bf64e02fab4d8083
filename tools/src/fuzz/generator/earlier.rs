//! Earlier versions of a program, whose saved code it must take or refuse correctly. `Main` is the same in each.

use serde::{Deserialize, Serialize};

use super::classes::SALT;
use super::methods::SUBCLASSES;

/// What was different.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Difference {
    Nothing,
    /// Fields had other offsets.
    Layout,
    /// No subclass overrode a method.
    Overrides,
    /// A method that is often inlined had other code.
    Constructor,
    /// `static final` fields had other values.
    Constants,
}

impl Difference {
    pub const ALL: [Difference; 5] = [Self::Nothing, Self::Layout, Self::Overrides, Self::Constructor, Self::Constants];

    /// Lines keep their numbers, which are part of a class.
    pub fn apply(self, listing: &str) -> String {
        let (mut class, mut method, mut earlier) = ("", "", String::new());
        for line in listing.lines().map(str::trim_ascii) {
            if line.starts_with("class ") {
                (class, method) = (line, "");
            } else if line.starts_with("method ") {
                method = line;
            }
            let is_in = |name: &str| class.split(' ').take_while(|&word| word != "extends").any(|word| word == name);
            let is_constructor = method.contains("<init>");
            earlier += &match self {
                Self::Layout if is_in("Base") && line == class => format!("{line}, field first:J, field second:I"),
                Self::Overrides
                    if SUBCLASSES.iter().any(|pair| is_in(pair.0))
                        && !method.is_empty()
                        && !is_constructor
                        && !method.contains("static") =>
                {
                    "".into()
                }
                Self::Constructor if is_in("Base") && is_constructor && line == "iload 1" => "iload 1, ineg".into(),
                Self::Constants if method.ends_with(SALT) && line == "push 0" => "push 1".into(),
                _ => line.into(),
            };
            earlier.push('\n');
        }
        earlier
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::Difference;
    use crate::assembler::assemble;
    use crate::fuzz::generator::generate;

    #[test]
    fn each_difference_is_in_its_own_classes() {
        let changed = |difference: Difference| {
            let mut names = BTreeSet::new();
            for listing in (0..60).map(|seed| generate(seed, false).tree.listing()) {
                let [now, earlier] = [&listing, &difference.apply(&listing)].map(|text| assemble(text).unwrap());
                names.extend(
                    now.into_iter().zip(earlier).filter(|(a, b)| a.bytes != b.bytes).map(|(class, _)| class.name),
                );
            }
            Vec::from_iter(names).join(" ")
        };
        assert_eq!(Difference::ALL.map(changed), ["", "Base", "Late Leaf Left Right", "Base", "Driver"]);
    }
}
