//! The names that a native method has in a library (JNI specification, "Resolving Native Method Names").

use std::fmt::Write;

use brolga_classfile::Utf8;

/// The short name, then the long name, which adds the parameter types to tell overloads apart.
///
/// One is left out if a part of it would read as an escape, which takes a name that Java could not declare.
pub fn symbols(class: Utf8, method: Utf8, descriptor: Utf8) -> Vec<String> {
    let Some((class, method)) = escape(class).zip(escape(method)) else { return Vec::new() };
    let short = format!("Java_{class}_{method}");
    let parameters = descriptor.0[1..].split(|&byte| byte == b')').next().map(Utf8).and_then(escape);
    let long = parameters.map(|parameters| format!("{short}__{parameters}"));
    [short].into_iter().chain(long).collect()
}

fn escape(name: Utf8) -> Option<String> {
    let mut escaped = String::with_capacity(name.len() + 8);
    let mut follows_underscore = true;
    for unit in name.utf16() {
        match u8::try_from(unit).unwrap_or(0) {
            b'0'..=b'3' if follows_underscore => return None,
            byte if byte.is_ascii_alphanumeric() => escaped.push(byte.into()),
            b'/' => escaped.push('_'),
            b'_' => escaped.push_str("_1"),
            b';' => escaped.push_str("_2"),
            b'[' => escaped.push_str("_3"),
            _ => write!(escaped, "_0{unit:04x}").ok()?,
        }
        follows_underscore = unit == u16::from(b'/');
    }
    Some(escaped)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_what_c_cannot_spell() {
        let names = symbols("p/A$B".into(), "f_g".into(), "(I[Ljava/lang/String;)V".into());
        assert_eq!(names, ["Java_p_A_00024B_f_1g", "Java_p_A_00024B_f_1g__I_3Ljava_lang_String_2"]);
    }

    #[test]
    fn a_name_that_imitates_an_escape_has_no_symbol() {
        assert!(symbols("p/1A".into(), "f".into(), "()V".into()).is_empty());
        assert_eq!(symbols("A".into(), "f".into(), "(Lp/1A;)V".into()), ["Java_A_f"]);
    }
}
