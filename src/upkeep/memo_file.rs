//! Reads the CSV of an import, as a spreadsheet saves it.

use std::{collections::HashMap, fs::File, io::Read, path::Path};

use anyhow::{Context, Result, bail, ensure};
use csv::{ReaderBuilder, StringRecord};

use crate::{
    books::{MemoLine, Problem},
    domain::{
        Memo, MemoType, Reference, bounded_text, cell,
        selling::deposit::{MAX_CUSTOMER_CHARS, MAX_DESCRIPTION_CHARS},
    },
};

/// An import is one commit, which other writes wait for.
const MAX_LINES: usize = 200_000;
const MAX_MIB: u64 = 32;
const SEPARATORS: [u8; 4] = *b",;\t|";
/// A title may stand above the header.
const HEADER_WITHIN: usize = 20;

#[derive(Default)]
pub(crate) struct MemoFile {
    pub lines: Vec<MemoLine>,
    pub problems: Vec<Problem>,
    /// The names of the columns that mean nothing here.
    pub ignored: Vec<String>,
    /// Where each reference is among `lines`.
    places: HashMap<Reference, usize>,
}

impl MemoFile {
    pub fn read(path: &Path) -> Result<Self> {
        let most_bytes = MAX_MIB << 20;
        let mut bytes = Vec::new();
        File::open(path)?.take(most_bytes + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= most_bytes, "it is larger than {MAX_MIB} MiB; import it in parts");
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        Self::parse(&text)
    }

    fn parse(text: &str) -> Result<Self> {
        let header = SEPARATORS.into_iter().find_map(|separator| Header::find(text, separator));
        let header = header.context("it has no header with the columns customer_id and memo; it must be a CSV file")?;
        let mut file = Self { ignored: header.other_columns()?, ..Self::default() };

        let below = rows_of(text, header.separator).filter(|row| row.line > header.row.line);
        // Files that were joined repeat their header.
        for (count, row) in below.filter(|row| !row.is_blank() && row.cells != header.row.cells).enumerate() {
            ensure!(count < MAX_LINES, "it has more than {MAX_LINES} lines; import it in parts");
            if let Err(why) = header.read(&row).and_then(|line| file.add(line)) {
                file.problems.push(Problem { line: row.line, why });
            }
        }
        ensure!(!file.lines.is_empty() || !file.problems.is_empty(), "it has no line below its header");
        if cell::are_cut_numbers(file.lines.iter().map(|line| line.memo.value())) {
            bail!("every long memo ends in zeros, as when a spreadsheet keeps only 15 digits; export it afresh");
        }
        Ok(file)
    }

    /// A line that says the same as an earlier one is dropped.
    fn add(&mut self, line: MemoLine) -> Result<(), String> {
        let reference = line.memo.reference().ok_or("memo is blank")?;
        let Some(&place) = self.places.get(&reference) else {
            self.places.insert(reference, self.lines.len());
            self.lines.push(line);
            return Ok(());
        };
        let earlier = &self.lines[place];
        if earlier.customer_id == line.customer_id {
            return Ok(());
        }
        let (memo, other) = (line.memo.value(), earlier.memo.value());
        Err(format!("the memo {memo:?} matches {other:?}, which line {} gives to another customer", earlier.number))
    }
}

struct Row {
    /// Where it starts, as an editor counts.
    line: usize,
    cells: StringRecord,
    /// A quote that it opens has swallowed the lines that follow.
    has_open_quote: bool,
}

impl Row {
    fn is_blank(&self) -> bool {
        self.cells.iter().all(|cell| cell.trim().is_empty())
    }
}

/// The reader's own count of lines leaves out blank ones, and is one short after a carriage return.
fn rows_of(text: &str, separator: u8) -> impl Iterator<Item = Row> {
    let mut reader =
        ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    let mut line = 1;
    let mut counted = 0;
    std::iter::from_fn(move || {
        let from = reader.position().byte() as usize;
        let mut cells = StringRecord::new();
        // Text in memory, with rows of any length, can only end.
        if !reader.read_record(&mut cells).unwrap_or(false) {
            return None;
        }
        let until = reader.position().byte() as usize;
        let written = text.get(from..until)?.trim_start_matches(['\r', '\n']);
        let start = until - written.len();
        line += count_line_ends(&text[counted..start]);
        counted = start;

        let is_properly_quoted = |cell: &str| written.contains(&format!("\"{}\"", cell.replace('"', "\"\"")));
        let has_open_quote = cells.iter().any(|cell| count_line_ends(cell) > 0 && !is_properly_quoted(cell));
        Some(Row { line, cells, has_open_quote })
    })
}

fn count_line_ends(text: &str) -> usize {
    text.matches(['\r', '\n']).count() - text.matches("\r\n").count()
}

struct Header {
    separator: u8,
    row: Row,
    /// In lower case, and with only their letters: `Customer ID` is `customerid`.
    names: Vec<String>,
}

impl Header {
    const KNOWN: [&str; 4] = ["customerid", "memo", "memotype", "description"];

    fn find(text: &str, separator: u8) -> Option<Self> {
        let plain = |name: &str| name.replace(|letter: char| !letter.is_alphanumeric(), "").to_lowercase();
        let as_header = |row: Row| Self { separator, names: row.cells.iter().map(plain).collect(), row };
        let mut candidates = rows_of(text, separator).take(HEADER_WITHIN).map(as_header);
        candidates.find(|header| header.place_of("customerid").is_some() && header.place_of("memo").is_some())
    }

    fn place_of(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|own| own == name)
    }

    fn other_columns(&self) -> Result<Vec<String>> {
        let mut others = Vec::new();
        for (place, (name, written)) in self.names.iter().zip(&self.row.cells).enumerate() {
            if !Self::KNOWN.contains(&name.as_str()) {
                others.push(written.trim().to_owned());
            } else if self.place_of(name) != Some(place) {
                bail!("line {}: there are two columns {:?}", self.row.line, written.trim());
            }
        }
        others.retain(|name| !name.is_empty());
        Ok(others)
    }

    fn read(&self, row: &Row) -> Result<MemoLine, String> {
        if row.has_open_quote {
            return Err("a quotation mark is never closed".into());
        }
        let is_unnamed = |place: usize| self.names.get(place).is_none_or(String::is_empty);
        let last_filled = row.cells.iter().enumerate().filter(|(_, cell)| !cell.trim().is_empty()).last();
        if last_filled.is_some_and(|(place, _)| is_unnamed(place)) {
            let separator = char::from(self.separator);
            return Err(format!(
                "it has more cells than the header; put quotes around a cell that has a {separator:?}"
            ));
        }

        let cells = Self::KNOWN.map(|name| self.place_of(name).and_then(|place| row.cells.get(place)));
        let texts = cells.map(|cell| cell::text_of(cell.unwrap_or_default()));
        if texts.iter().any(|text| text.contains(char::REPLACEMENT_CHARACTER)) {
            return Err("it is not UTF-8; save the file as \"CSV UTF-8\"".into());
        }
        let [customer_id, memo, memo_type, description] = texts;
        require_whole("customer_id", customer_id)?;
        if cell::is_formatted_number(customer_id) {
            return Err(format!(
                "the customer_id {customer_id:?} looks like a formatted number; write only its digits"
            ));
        }
        let bounded = |name, text, most| bounded_text(name, Some(text), most).map_err(|refusal| refusal.message);
        Ok(MemoLine {
            number: row.line,
            customer_id: bounded("customer_id", customer_id, MAX_CUSTOMER_CHARS)?.ok_or("customer_id is blank")?,
            memo: memo_of(memo, memo_type)?,
            description: bounded("description", description, MAX_DESCRIPTION_CHARS)?,
        })
    }
}

fn require_whole(column: &str, text: &str) -> Result<(), String> {
    if cell::is_rounded_number(text) {
        return Err(format!(
            "a spreadsheet has rounded the {column} to {text}; export it afresh, and open that column as text"
        ));
    }
    Ok(())
}

fn memo_of(text: &str, kind: &str) -> Result<Memo, String> {
    if text.is_empty() {
        return Err("memo is blank".into());
    }
    require_whole("memo", text)?;
    if kind.is_empty() && cell::is_formatted_number(text) {
        return Err(format!(
            "the memo {text:?} looks like a formatted number; write only its digits, or give memo_type text"
        ));
    }
    // Wallets and exchanges also write `MEMO_ID`.
    let kind = kind.to_lowercase();
    let kind = kind.trim_start_matches("memo").trim_start_matches(['_', ' ']);
    let kind = if kind.is_empty() { MemoType::Text } else { kind.parse()? };
    Memo::typed(kind, text).map_err(|why| format!("{text:.80?}: {why}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each line or problem as `number customer memo` or `number why`.
    fn summary(text: &str) -> Vec<String> {
        let file = match MemoFile::parse(text) {
            Ok(file) => file,
            Err(error) => return vec![error.to_string()],
        };
        let lines = file.lines.iter().map(|line| format!("{} {} {}", line.number, line.customer_id, line.memo));
        lines.chain(file.problems.iter().map(|problem| format!("{} {}", problem.line, problem.why))).collect()
    }

    #[test]
    fn a_file_gives_its_lines_or_what_is_wrong_with_them() {
        let cases: &[(&str, &[&str])] = &[
            ("customer_id,memo\nu,7\nv,Tag", &["2 u text:7", "3 v text:Tag"]),
            ("Memo; Customer ID;\r\n\r\n7;u;\r\n;;\r\n8;v\r\n", &["3 u text:7", "5 v text:8"]),
            ("sep=;\rOur memos\rcustomer-id;MEMO;Memo type\ru;007;MEMO_ID\r", &["4 u id:7"]),
            ("customer_id\tmemo\tdescription\nu\t7\t\"two\nlines\"\nv\t8", &["2 u text:7", "4 v text:8"]),
            ("customer_id,memo\nu,7\ncustomer_id,memo\nu,07\nu,8", &["2 u text:7", "5 u text:8"]),
            ("customer_id,memo\nu,Tag\nv,tag", &["2 u", "3 the memo \"tag\" matches \"Tag\", which line 2"]),
            ("customer_id,memo\n,7\nv,\nw", &["2 customer_id is blank", "3 memo is blank", "4 memo is blank"]),
            ("customer_id,memo\nu,1.2E+11\n4E+15,7", &["2 a spreadsheet has rounded", "3 a spreadsheet has rounded"]),
            ("customer_id;memo;memo_type\nu;7.001;\nv;7.002;text", &["3 v text:7.002", "2 the memo \"7.001\" looks"]),
            ("customer_id,memo\nu,7,001", &["2 it has more cells"]),
            ("customer_id,memo,description\nu,7,\"5 inch\nv,8,\n", &["2 a quotation mark"]),
            ("customer_id,memo,description\nu,7,\"big\nv,8,27\" screen\n", &["2 a quotation mark"]),
            ("customer_id,memo\n\"1,001\",7\n1002.0,8", &["2 the customer_id", "3 the customer_id"]),
            ("customer_id,memo\nu,12345678901234500000\nv,9876543210987650000\nw,7", &["every long memo"]),
            ("customer_id,memo\nu,12345678901234500000\nv,9876543210987650001", &["2 u", "3 v"]),
            ("customer_id,memo\nu,12345678901234500000", &["2 u"]),
            ("customer_id,memo,memo_type\nu,x,id\nv,7,number", &["2 \"x\": an id memo", "3 "]),
            ("customer_id,memo\nM\u{fffd}ller,7", &["2 it is not UTF-8"]),
            ("customer_id,memo,Memo\nu,7,8", &["line 1: there are two columns"]),
            ("u,7\nv,8", &["it has no header"]),
            ("customer_id,memo\n", &["it has no line"]),
        ];
        for (text, starts) in cases {
            let summary = summary(text);
            let fits = summary.iter().zip(*starts).all(|(line, start)| line.starts_with(start));
            assert!(fits && summary.len() == starts.len(), "{text:?} gives {summary:?}");
        }
    }
}
