//! Takes field and method descriptors apart (JVMS §4.3).
//!
//! The format check has validated them. On malformed text these functions return nonsense, but do not panic.

use crate::{Kind, Utf8};

/// The length of the field descriptor that `text` starts with.
#[inline]
fn field_length(text: &[u8]) -> usize {
    let dimensions = Utf8(text).dimensions();
    match text.get(dimensions) {
        Some(b'L') => memchr::memchr(b';', text).map_or(text.len(), |end| end + 1),
        Some(_) => dimensions + 1,
        None => dimensions,
    }
}

/// What is left of a method descriptor's parameter list.
#[derive(Clone)]
struct Parameters<'a>(&'a [u8]);

impl<'a> Parameters<'a> {
    #[inline]
    fn of(method: Utf8<'a>) -> Self {
        Parameters(method.0.get(1..).unwrap_or_default())
    }
}

impl<'a> Iterator for Parameters<'a> {
    type Item = Utf8<'a>;

    #[inline]
    fn next(&mut self) -> Option<Utf8<'a>> {
        if *self.0.first()? == b')' {
            return None;
        }
        let (parameter, rest) = self.0.split_at(field_length(self.0));
        self.0 = rest;
        Some(Utf8(parameter))
    }
}

/// The field descriptor of each parameter.
#[inline]
pub fn parameters(method: Utf8<'_>) -> impl Iterator<Item = Utf8<'_>> + Clone {
    Parameters::of(method)
}

/// The return descriptor.
pub fn result(method: Utf8<'_>) -> Utf8<'_> {
    // A class name may contain `)`, so the parameters have to be walked.
    let mut parameters = Parameters::of(method);
    parameters.by_ref().for_each(drop);
    Utf8(parameters.0.get(1..).unwrap_or_default())
}

/// How many frame slots the parameters take, without a receiver.
pub fn parameter_slots(method: Utf8) -> usize {
    shape(method).0
}

/// [`parameter_slots`] and the kind of the [`result`], in one pass.
#[inline]
pub fn shape(method: Utf8) -> (usize, Kind) {
    let mut parameters = Parameters::of(method);
    let slots = parameters.by_ref().map(|parameter| 1 + usize::from(matches!(parameter.0, b"J" | b"D"))).sum();
    (slots, Kind::of(Utf8(parameters.0.get(1..).unwrap_or_default())))
}

/// The class that a reference type's descriptor names: `Lx;` is `x`, and an array is named by its descriptor.
pub fn class_name(field: Utf8<'_>) -> Utf8<'_> {
    match field.0 {
        [b'L', name @ .., b';'] => Utf8(name),
        _ => field,
    }
}

/// A type as Java source spells it: `int[]`, `java.lang.String`.
pub fn java_name(field: Utf8) -> String {
    let dimensions = field.dimensions();
    let element = Utf8(&field[dimensions..]);
    let name = match Kind::of(element) {
        Kind::Reference => class_name(element).dotted(),
        kind => kind.name().to_owned(),
    };
    name + &"[]".repeat(dimensions)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parenthesis_in_a_class_name_does_not_end_the_parameters() {
        let method = Utf8::from("(JLa)b;[[D)[Lc)d;");
        assert_eq!(parameters(method).map(java_name).collect::<Vec<_>>(), ["long", "a)b", "double[][]"]);
        assert_eq!(parameter_slots(method), 4);
        assert_eq!(result(method), "[Lc)d;");
    }
}
