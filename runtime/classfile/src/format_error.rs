//! Why a class file is malformed, in the words of HotSpot's `ClassFormatError`.

use crate::reader::Truncated;
use std::fmt;

const TRUNCATED: &str = "Truncated class file";

/// A violation of JVMS §4.8.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FormatError {
    text: String,
    /// Where in the text the class's name belongs, until it is known.
    name_at: Option<usize>,
}

impl FormatError {
    /// A message that does not name the class.
    pub(crate) fn plain(text: impl fmt::Display) -> Self {
        FormatError { text: text.to_string(), name_at: None }
    }

    /// A message with the class's name between its two parts.
    pub(crate) fn around(before: impl fmt::Display, after: impl fmt::Display) -> Self {
        let before = before.to_string();
        FormatError { name_at: Some(before.len()), text: format!("{before}{after}") }
    }

    /// A message that ends with "in class file" and the class's name.
    pub(crate) fn new(text: impl fmt::Display) -> Self {
        Self::around(format_args!("{text} in class file "), "")
    }

    pub(crate) fn is_truncation(&self) -> bool {
        self.text == TRUNCATED
    }

    /// Supplies the name under which the class was asked for, in case the file was too broken to name itself.
    pub fn named(mut self, class: impl fmt::Display) -> Self {
        if let Some(at) = self.name_at.take() {
            self.text.insert_str(at, &class.to_string());
        }
        self
    }
}

impl From<Truncated> for FormatError {
    fn from(_: Truncated) -> Self {
        Self::plain(TRUNCATED)
    }
}

impl fmt::Display for FormatError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.clone().named("<Unknown>").text)
    }
}

impl std::error::Error for FormatError {}
