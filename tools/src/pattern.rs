//! The patterns by which a user names methods and classes, and the suggestions when one matches nothing.

use std::fmt;
use std::str::FromStr;

use brolga_classfile::descriptor;
use brolga_runtime::Method;

use crate::classes::{is_jdk_class, loaded_classes};

const SUGGESTIONS: usize = 3;

/// `Class.name`, or `Class.name(int, String)` for one overload. Packages may be left out, and `*` is any text.
#[derive(Clone, Debug)]
pub struct MethodPattern {
    pub class: String,
    pub name: String,
    pub parameters: Option<Vec<String>>,
}

impl FromStr for MethodPattern {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (path, parameters) = match text.split_once('(') {
            Some((path, rest)) => (path, Some(rest.strip_suffix(')').ok_or("a parenthesis is not closed")?)),
            None => (text, None),
        };
        let path = path.trim().replace("::", ".").replace(['#', '/'], ".");
        let (class, name) = path.rsplit_once('.').unwrap_or(("*", &path));
        if class.is_empty() || name.is_empty() {
            return Err("expected Class.name");
        }
        let types = |list: &str| list.split(',').map(str::trim).filter(|it| !it.is_empty()).map(Into::into).collect();
        Ok(MethodPattern { class: class.into(), name: name.into(), parameters: parameters.map(types) })
    }
}

impl fmt::Display for MethodPattern {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}", self.class, self.name)?;
        if let Some(parameters) = &self.parameters {
            write!(f, "({})", parameters.join(", "))?;
        }
        Ok(())
    }
}

impl MethodPattern {
    pub fn matches(&self, method: &Method) -> bool {
        glob(self.name.as_bytes(), method.name.0)
            && self.matches_parts(
                &method.class().to_string(),
                &method.name.to_string(),
                &descriptor::parameters(method.descriptor).map(descriptor::java_name).collect::<Vec<_>>(),
            )
    }

    pub fn matches_parts(&self, class: &str, name: &str, parameters: &[String]) -> bool {
        let fit = |wanted: &Vec<String>| {
            wanted.len() == parameters.len() && wanted.iter().zip(parameters).all(|(one, other)| names_type(one, other))
        };
        glob(self.name.as_bytes(), name.as_bytes())
            && names_type(&self.class, class)
            && self.parameters.as_ref().is_none_or(fit)
    }

    /// Says that nothing matches, if no loaded method does. The caller is inside the VM.
    pub fn complaint(&self) -> Option<String> {
        let methods = || loaded_classes().flat_map(|class| class.methods);
        if methods().any(|method| self.matches(method)) {
            return None;
        }
        let spell = |method: &Method| match self.parameters {
            Some(_) => method.signature().split_once(' ').unwrap_or_default().1.to_owned(),
            None => method.to_string(),
        };
        let nearest = suggest(&self.to_string(), methods().map(|method| (spell(method), is_jdk_class(method.class()))));
        Some(format!("no method of a loaded class matches {self}.{nearest}"))
    }
}

fn glob(pattern: &[u8], text: &[u8]) -> bool {
    match pattern.split_first() {
        Some((b'*', rest)) => (0..=text.len()).any(|skipped| glob(rest, &text[skipped..])),
        Some((byte, rest)) => text.first() == Some(byte) && glob(rest, &text[1..]),
        None => text.is_empty(),
    }
}

/// A name, and what is left of it without each further package or outer class.
fn tails(name: &str) -> impl Iterator<Item = String> {
    let name = name.replace('$', ".");
    let starts: Vec<_> = std::iter::once(0).chain(name.match_indices('.').map(|(dot, _)| dot + 1)).collect();
    starts.into_iter().map(move |start| name[start..].to_owned())
}

pub fn names_type(pattern: &str, name: &str) -> bool {
    let pattern = pattern.replace('$', ".");
    tails(name).any(|tail| glob(pattern.as_bytes(), tail.as_bytes()))
}

/// A sentence, after a space, with the candidates that are nearest. Those marked as the JDK's must be nearer to win.
pub fn suggest(wanted: &str, candidates: impl Iterator<Item = (String, bool)>) -> String {
    let wanted = wanted.trim_start_matches("*.").replace('$', ".").to_lowercase();
    let rank = |(name, is_jdk): (String, bool)| {
        let distance = tails(&name.to_lowercase()).map(|tail| strsim::levenshtein(&wanted, &tail)).min();
        let distance = distance.unwrap_or_default();
        (if is_jdk { 3 * distance + 1 } else { distance }, name)
    };
    let mut ranked: Vec<_> = candidates.map(rank).collect();
    ranked.sort_unstable();
    ranked.dedup();
    let Some(&(best, _)) = ranked.first() else { return String::new() };
    let nearest = ranked.into_iter().take(SUGGESTIONS).filter(|&(distance, _)| distance <= best + 1);
    format!(" Did you mean {}?", nearest.map(|(_, name)| name).collect::<Vec<_>>().join(" or "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_may_leave_out_packages_and_choose_an_overload() {
        let matches = |pattern: &str| {
            let parameters = ["int".to_owned(), "java.lang.String[]".to_owned()];
            pattern.parse::<MethodPattern>().unwrap().matches_parts("a.b.Outer$Inner", "run", &parameters)
        };
        let good = ["run", "Inner.run", "Outer.Inner.run", "a/b/Outer$Inner::run", "a.*.r*", "run(int, String[])"];
        assert_eq!(good.map(matches), [true; 6]);
        assert_eq!(["ru", "nner.run", "Outer.run", "run()", "run(int, String)"].map(matches), [false; 5]);
        assert!(["A.", ".b", "A.b(int"].iter().all(|text| text.parse::<MethodPattern>().is_err()));
    }

    #[test]
    fn suggestions_favour_the_program() {
        let candidates = [("java.Calc.adt", true), ("p.Calc.add", false), ("p.Calc.multiply", false)];
        let candidates = candidates.into_iter().map(|(name, is_jdk)| (name.to_owned(), is_jdk));
        assert_eq!(suggest("Calc.ad", candidates), " Did you mean p.Calc.add?");
    }
}
