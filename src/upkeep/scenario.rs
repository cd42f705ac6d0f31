//! What `replay` is given: an account, intents and saved replies, from flags or from a folder.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use crate::domain::{Account, IntentRequest, Network, Time};

pub const SCENARIO_FILE: &str = "scenario.json";

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scenario {
    pub account: Option<Account>,
    /// An array of intents, or the name of a file with one.
    intents: Option<Box<RawValue>>,
    pub until: Option<Time>,
    pub network: Option<Network>,
    /// For whoever reads the file.
    #[serde(rename = "description", alias = "name")]
    _description: Option<String>,
}

/// A creation body, and what only a replay can say about an intent.
pub struct PlannedIntent {
    pub request: IntentRequest,
    pub id: Option<String>,
    pub created_at: Option<Time>,
    pub expires_at: Option<Time>,
}

pub fn read(path: &Path) -> Result<String> {
    let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// An error names the field.
fn parse<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str::<serde::de::IgnoredAny>(json).context("it is not valid JSON")?;
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json)).map_err(|error| anyhow!("{error}"))
}

pub fn read_intents(path: &Path) -> Result<Vec<PlannedIntent>> {
    intents(&read(path)?).with_context(|| path.display().to_string())
}

fn intents(json: &str) -> Result<Vec<PlannedIntent>> {
    let entries: Vec<BTreeMap<String, Box<RawValue>>> =
        parse(json).context("intents must be a JSON array of objects")?;
    let plan = |mut fields: BTreeMap<String, Box<RawValue>>| {
        let mut take = |name: &str| fields.remove(name).filter(|json| json.get() != "null");
        let id = take("id").map(|id| parse(id.get()).unwrap_or_else(|_| id.get().to_owned()));
        let [created_at, expires_at] =
            ["created_at", "expires_at"].map(|name| take(name).map(|time| parse(time.get()).context(name)).transpose());
        anyhow::Ok(PlannedIntent {
            id,
            created_at: created_at?,
            expires_at: expires_at?,
            request: parse(&serde_json::to_string(&fields)?)?,
        })
    };
    entries
        .into_iter()
        .zip(1..)
        .map(|(fields, number)| plan(fields).with_context(|| format!("intent {number}")))
        .collect()
}

impl Scenario {
    pub fn load(folder: &Path) -> Result<Self> {
        let path = folder.join(SCENARIO_FILE);
        parse(&read(&path)?).with_context(|| path.display().to_string())
    }

    fn intents_file(&self) -> Option<String> {
        serde_json::from_str(self.intents.as_ref()?.get()).ok()
    }

    pub fn intents(&self, folder: &Path) -> Result<Vec<PlannedIntent>> {
        match (self.intents_file(), &self.intents) {
            (Some(name), _) => read_intents(&folder.join(name)),
            (None, Some(json)) => intents(json.get()).with_context(|| folder.join(SCENARIO_FILE).display().to_string()),
            (None, None) => Ok(Vec::new()),
        }
    }

    /// The saved replies in `folder`: every file but the scenario's own, expected output and notes.
    pub fn replies(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        let is_reply = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            let is_own = name == SCENARIO_FILE || self.intents_file().is_some_and(|file| folder.join(file) == *path);
            path.is_file()
                && !is_own
                && !name.ends_with(".md")
                && !["expected", "readme", "."].iter().any(|start| name.starts_with(start))
        };
        let mut files = std::fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        files.retain(is_reply);
        files.sort();
        if files.is_empty() && self.until.is_none() {
            bail!("{} holds no saved replies", folder.display());
        }
        Ok(files)
    }
}
