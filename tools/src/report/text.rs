//! Tables and quantities, for a terminal.

/// Lines up rows under their headings. A heading that starts with `>` is that of a column of numbers.
pub fn table(headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let first = headings.iter().map(|heading| heading.trim_start_matches('>').to_owned()).collect();
    let rows: Vec<Vec<String>> = std::iter::once(first).chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = (0..headings.len()).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(headings).zip(&widths).map(|((cell, heading), &width)| {
            if heading.starts_with('>') { format!("  {cell:>width$}") } else { format!("  {cell:width$}") }
        });
        cells.collect::<String>().trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

/// A paragraph whose first line starts with `prefix`, and whose others are indented as far.
pub fn wrapped(prefix: &str, paragraph: &str) -> String {
    const WIDTH: usize = 110;
    let mut lines = vec![prefix.to_owned()];
    for word in paragraph.split(' ') {
        match lines.last_mut() {
            Some(line) if line.len() == prefix.len() => *line += word,
            Some(line) if line.len() + word.len() < WIDTH => *line += &format!(" {word}"),
            _ => lines.push(" ".repeat(prefix.len()) + word),
        }
    }
    lines.join("\n") + "\n"
}

/// Three significant digits, or more before the point.
pub fn number(value: f64) -> String {
    let decimals = if value == 0.0 { 0 } else { [99.95, 9.995].iter().filter(|&&limit| value.abs() < limit).count() };
    format!("{value:.decimals$}")
}

pub fn time(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
    let (scale, unit) =
        units.into_iter().find(|&(scale, _)| seconds >= scale || seconds == 0.0).unwrap_or((1e-9, "ns"));
    format!("{} {unit}", number(seconds / scale))
}

pub fn bytes(count: f64) -> String {
    let units = [(30, "GB"), (20, "MB"), (10, "KB")].map(|(power, unit)| (2f64.powi(power), unit));
    let unit = units.into_iter().find(|&(scale, _)| count >= scale);
    unit.map_or_else(|| format!("{count:.0} B"), |(scale, unit)| format!("{} {unit}", number(count / scale)))
}

pub fn percent(part: usize, whole: usize) -> String {
    format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64)
}

/// A number of things whose plural takes an `s`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities_have_three_digits_and_a_unit() {
        assert_eq!([0.0, 1.5e-9, 0.012345, 123.4].map(time), ["0 s", "1.50 ns", "12.3 ms", "123 s"]);
        assert_eq!([24.0, 1536.0, 3e9].map(bytes), ["24 B", "1.50 KB", "2.79 GB"]);
    }

    #[test]
    fn numbers_line_up_on_the_right() {
        let rows = [["é", "1"], ["long", "100"]].map(|row| row.map(String::from).to_vec());
        assert_eq!(table(&["a", ">n"], rows), "  a       n\n  é       1\n  long  100\n");
    }
}
