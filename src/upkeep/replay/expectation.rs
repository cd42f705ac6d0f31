//! Compares a replay's events with those that were expected.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;
use similar::TextDiff;

use super::fields;

pub const EXPECTED_FILE: &str = "expected.jsonl";

/// A unified diff, or `None` if both hold the same events. Spacing and the order of fields do not count.
pub fn difference(expected: &str, bodies: &[String]) -> Result<Option<String>> {
    let expected = canonical(expected)?;
    let got = canonical(&bodies.concat())?;
    if expected == got {
        return Ok(None);
    }
    let diff = TextDiff::from_lines(&expected, &got);
    Ok(Some(diff.unified_diff().context_radius(1).header("expected", "replayed").to_string()))
}

pub fn difference_from_folder(folder: &Path, bodies: &[String]) -> Result<Option<String>> {
    let file = folder.join(EXPECTED_FILE);
    difference(&fields::read(&file)?, bodies).with_context(|| file.display().to_string())
}

/// One event a line, with its fields sorted.
fn canonical(events: &str) -> Result<String> {
    let mut lines = String::new();
    for event in serde_json::Deserializer::from_str(events).into_iter::<Value>() {
        lines += &format!("{}\n", event.context("it is not valid JSON")?);
    }
    Ok(lines)
}
