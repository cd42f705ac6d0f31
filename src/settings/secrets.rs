//! Values that may be secret, and so may stand in a variable or in another file.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};

use super::{Environment, file};
use crate::{domain::Secret, store::Location};

const SHORT_SECRET_CHARS: usize = 32;

/// Reads the values that may stand elsewhere than in the file.
pub struct Resolver<'a> {
    pub folder: &'a Path,
    pub environment: Environment<'a>,
    pub warnings: Vec<String>,
}

impl Resolver<'_> {
    pub fn text(&self, value: &file::Sourced) -> Result<String> {
        let text = match value {
            file::Sourced::Here(text) => text.clone(),
            file::Sourced::Env(name) => {
                (self.environment)(name).with_context(|| format!("the environment variable {name} is not set"))?
            }
            file::Sourced::File(path) => {
                std::fs::read_to_string(self.folder.join(path)).with_context(|| format!("cannot read {path}"))?
            }
        };
        Ok(text.trim_start_matches('\u{feff}').trim().to_owned())
    }

    pub fn secret(&mut self, key: &str, value: &file::Sourced) -> Result<Secret> {
        let text = self.text(value).context(key.to_owned())?;
        let letters = text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        let is_placeholder = text.contains('…')
            || (text.starts_with('<') && text.ends_with('>'))
            || ["changeme", "replaceme", "placeholder"].iter().any(|word| letters.contains(word));
        if letters.is_empty()
            || is_placeholder
            || ["yoursecret", "yourkey", "yourapikey", "yourwebhooksecret"].iter().any(|word| letters.starts_with(word))
        {
            bail!("{key} is empty or still a placeholder; `openssl rand -hex 32` makes a good one");
        }
        if text.chars().count() < SHORT_SECRET_CHARS {
            self.warnings.push(format!("{key} is shorter than {SHORT_SECRET_CHARS} characters"));
        }
        Ok(Secret::new(text))
    }

    pub fn database(&self, value: &file::Sourced) -> Result<Location> {
        let text = self.text(value)?;
        match text.split_once("://") {
            Some(("postgres" | "postgresql", _)) => {
                Ok(Location::Postgres(Box::new(text.parse().map_err(|why: String| anyhow!(why))?)))
            }
            Some(_) => bail!("this must be a file's path or a postgres:// URL"),
            None if text.is_empty() || text == ":memory:" => {
                bail!("this must name a file: payments have to outlast the process")
            }
            None => Ok(Location::Sqlite(self.folder.join(text))),
        }
    }
}
