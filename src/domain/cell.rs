//! Text in a spreadsheet's cell, on its way out and back in.

/// A spreadsheet runs a cell that starts like a formula, and strangers write memos.
pub(crate) fn defuse(text: &str) -> String {
    if is_risky(text) { format!("'{text}") } else { text.to_owned() }
}

fn is_risky(text: &str) -> bool {
    let visible = text.trim_start_matches(|c: char| c.is_whitespace() || c.is_control());
    visible.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) || text.starts_with(char::is_control)
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Without the marks that keep a spreadsheet from taking it for a formula or a number.
pub(crate) fn text_of(cell: &str) -> &str {
    let text = cell.trim();
    // A CSV reader leaves the quotes on a cell that has a space before them.
    let follows_a_space = cell.starts_with(' ');
    let quoted = if follows_a_space { Some(text) } else { text.strip_prefix('=') };
    if let Some(inner) = quoted.and_then(|quoted| quoted.strip_prefix('"')?.strip_suffix('"')) {
        return inner.trim();
    }
    text.strip_prefix('\'').filter(|rest| is_risky(rest) || is_digits(rest)).unwrap_or(text)
}

/// As in `1.23457E+11`, where the digits are lost.
pub(crate) fn is_rounded_number(text: &str) -> bool {
    let parts = text.split_once("E+").or(text.split_once("e+"));
    parts.is_some_and(|(digits, exponent)| is_digits(&digits.replacen(['.', ','], "", 1)) && is_digits(exponent))
}

/// A spreadsheet keeps 15 digits of a number, and writes zeros for the rest. One such number could be chance.
pub(crate) fn are_cut_numbers(texts: impl Iterator<Item = String>) -> bool {
    const KEPT_DIGITS: usize = 15;
    const TOO_MANY_FOR_CHANCE: usize = 9;
    const LONGEST_ID: usize = 20;
    let mut zeros = 0;
    for number in texts.filter(|text| is_digits(text) && text.len() <= LONGEST_ID) {
        let rest = number.get(KEPT_DIGITS..).unwrap_or_default();
        if rest.bytes().any(|digit| digit != b'0') {
            return false;
        }
        zeros += rest.len();
    }
    zeros >= TOO_MANY_FOR_CHANCE
}

/// As in `7,001` or `7001.0`, which a payer's memo would not match.
pub(crate) fn is_formatted_number(text: &str) -> bool {
    let groups: Vec<_> = text.split(['.', ',', '\'', '’', ' ', '\u{a0}', '\u{202f}']).collect();
    let is_added_by_a_format = |group: &&str| group.len() == 3 || group.bytes().all(|digit| digit == b'0');
    groups.len() > 1 && groups.iter().all(|group| is_digits(group)) && groups.iter().skip(1).all(is_added_by_a_format)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_is_read_without_its_guards() {
        let cases = [
            (" 7001\u{a0}", "7001"),
            ("=\"0007\"", "0007"),
            ("'0007", "0007"),
            (" \"tag\"", "tag"),
            ("\"tag\"", "\"tag\""),
            ("'tis", "'tis"),
            ("=tag", "=tag"),
            (&defuse("-tag"), "-tag"),
        ];
        for (cell, text) in cases {
            assert_eq!(text_of(cell), text, "{cell}");
        }
    }

    #[test]
    fn a_number_that_a_spreadsheet_has_rewritten_is_known() {
        let cases = [
            // The text, whether it is rounded, and whether it is formatted.
            ("1.23457E+11", true, false),
            ("1,2e+17", true, false),
            ("1E+11", true, false),
            ("12E45", false, false),
            ("7,001", false, true),
            ("1 234 567,00", false, true),
            ("7001.0", false, true),
            ("7001", false, false),
            ("12.5", false, false),
            ("room 101", false, false),
        ];
        for (text, is_rounded, is_formatted) in cases {
            assert_eq!((is_rounded_number(text), is_formatted_number(text)), (is_rounded, is_formatted), "{text}");
        }
    }
}
