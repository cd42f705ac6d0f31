//! Values that may be secret, and so may stand in a variable or in another file.

use std::{fs, path::Path};

use anyhow::{Context, Result, anyhow, bail};

use super::{environment::Environment, file::Sourced};
use crate::{
    domain::Secret,
    store::{Location, PostgresUrl},
};

const SHORT_SECRET_CHARS: usize = 32;
const BYTE_ORDER_MARK: char = '\u{feff}';
const PLACEHOLDER_WORDS: [&str; 3] = ["changeme", "replaceme", "placeholder"];
const PLACEHOLDER_STARTS: [&str; 4] = ["yoursecret", "yourkey", "yourapikey", "yourwebhooksecret"];

/// Reads the values that may stand elsewhere than in the file, and gathers warnings.
pub struct Resolver<'a> {
    /// Where relative paths start.
    pub folder: &'a Path,
    pub environment: Environment<'a>,
    pub warnings: Vec<String>,
}

impl Resolver<'_> {
    pub fn text(&self, value: &Sourced) -> Result<String> {
        let text = match value {
            Sourced::Here(text) => text.clone(),
            Sourced::Env(name) => {
                (self.environment)(name).with_context(|| format!("the environment variable {name} is not set"))?
            }
            Sourced::File(path) => {
                fs::read_to_string(self.folder.join(path)).with_context(|| format!("cannot read {path}"))?
            }
        };
        Ok(text.trim_start_matches(BYTE_ORDER_MARK).trim().to_owned())
    }

    pub fn secret(&mut self, key: &str, value: &Sourced) -> Result<Secret> {
        let text = self.text(value).context(key.to_owned())?;
        if is_empty_or_placeholder(&text) {
            bail!("{key} is empty or still a placeholder; `openssl rand -hex 32` makes a good one");
        }
        if text.chars().count() < SHORT_SECRET_CHARS {
            self.warnings.push(format!("{key} is shorter than {SHORT_SECRET_CHARS} characters"));
        }
        Ok(Secret::new(text))
    }

    pub fn database(&self, value: &Sourced) -> Result<Location> {
        let text = self.text(value)?;
        match text.split_once("://") {
            Some(("postgres" | "postgresql", _)) => {
                let url = text.parse::<PostgresUrl>().map_err(|why| anyhow!(why))?;
                Ok(Location::Postgres(Box::new(url)))
            }
            Some(_) => bail!("this must be a file's path or a postgres:// URL"),
            None if text.is_empty() || text == ":memory:" => {
                bail!("this must name a file: payments have to outlast the process")
            }
            None => Ok(Location::Sqlite(self.folder.join(text))),
        }
    }
}

fn is_empty_or_placeholder(secret: &str) -> bool {
    let letters = secret.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let is_in_brackets = secret.starts_with('<') && secret.ends_with('>');
    letters.is_empty()
        || is_in_brackets
        || secret.contains('…')
        || PLACEHOLDER_WORDS.iter().any(|word| letters.contains(word))
        || PLACEHOLDER_STARTS.iter().any(|start| letters.starts_with(start))
}
