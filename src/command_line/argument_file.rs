//! Splits the text of an `@argfile` or of an environment variable into arguments, by `java`'s rules.

use std::iter::Peekable;
use std::str::Chars;

/// Splits an argument file.
///
/// `#` comments out the rest of its line, with any argument that it interrupts. Quotes group, and end with their line.
/// Only inside quotes does a backslash escape a character, or join the next line without its indentation.
pub fn split_file(text: &str) -> Vec<String> {
    let mut arguments = Vec::new();
    let mut argument: Option<String> = None;
    let mut quote = None;
    let mut text = text.chars().peekable();
    while let Some(c) = text.next() {
        match (c, quote) {
            ('\n' | '\r', _) | (' ' | '\t' | '\x0C', None) => {
                quote = None;
                arguments.extend(argument.take());
            }
            ('#', None) => {
                argument = None;
                while text.next_if(|c| !matches!(c, '\n' | '\r')).is_some() {}
            }
            ('"' | '\'', None) => {
                quote = Some(c);
                argument.get_or_insert_default();
            }
            _ if quote == Some(c) => quote = None,
            ('\\', Some(_)) => argument.get_or_insert_default().extend(escaped(&mut text)),
            _ => argument.get_or_insert_default().push(c),
        }
    }
    arguments.extend(argument);
    arguments
}

fn escaped(text: &mut Peekable<Chars>) -> Option<char> {
    match text.next()? {
        'n' => Some('\n'),
        'r' => Some('\r'),
        't' => Some('\t'),
        'f' => Some('\x0C'),
        '\n' | '\r' => {
            while text.next_if(char::is_ascii_whitespace).is_some() {}
            None
        }
        c => Some(c),
    }
}

/// Splits the value of an environment variable. Quotes group, and there are no escapes or comments.
pub fn split_variable(name: &str, text: &str) -> Result<Vec<String>, String> {
    let mut arguments = Vec::new();
    let mut argument: Option<String> = None;
    let mut quote = None;
    for c in text.chars() {
        match (c, quote) {
            (_, None) if c.is_ascii_whitespace() => arguments.extend(argument.take()),
            ('"' | '\'', None) => {
                quote = Some(c);
                argument.get_or_insert_default();
            }
            _ if quote == Some(c) => quote = None,
            _ => argument.get_or_insert_default().push(c),
        }
    }
    if quote.is_some() {
        return Err(format!("Error: Unmatched quote in environment variable {name}"));
    }
    arguments.extend(argument);
    Ok(arguments)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_have_comments_quotes_and_escapes() {
        assert_eq!(split_file("-a  -b # -c\n\t-d"), ["-a", "-b", "-d"]);
        assert_eq!(split_file(r##"-Dx="a b"c '"#' "" c:\d "\t\\\q""##), ["-Dx=a bc", "\"#", "", "c:\\d", "\t\\q"]);
    }

    #[test]
    fn a_quote_ends_with_its_line_unless_the_line_is_continued() {
        assert_eq!(split_file("\"a b\nc"), ["a b", "c"]);
        assert_eq!(split_file("\"a:\\\r\n    b \\\n  \\ c\""), ["a:b  c"]);
    }

    #[test]
    fn variables_have_only_quotes() {
        assert_eq!(split_variable("V", r#" -Da='b c' #d "\n" "#).unwrap(), ["-Da=b c", "#d", "\\n"]);
        assert_eq!(split_variable("V", "'a").unwrap_err(), "Error: Unmatched quote in environment variable V");
    }
}
