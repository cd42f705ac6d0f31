//! What `replay` is given: an account, intents and saved replies, from flags or from a folder.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{
    fields::{RawFields, parse, read, take_id},
    intents::{self, PlannedIntent},
    steps::{StatedTransfer, TimedAction},
};
use crate::domain::{Account, AddressRequest, Amount, Network, Time};

pub const SCENARIO_FILE: &str = "scenario.json";

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scenario {
    pub account: Option<Account>,
    /// An array of intents, or the name of a file with one.
    intents: Option<Box<RawValue>>,
    /// Creation bodies of deposit addresses, each with an optional `id`.
    #[serde(default)]
    addresses: Vec<RawFields>,
    /// Beside those in the saved replies.
    #[serde(default)]
    pub transfers: Vec<StatedTransfer>,
    #[serde(default)]
    pub actions: Vec<TimedAction>,
    /// These two are as in the settings.
    #[serde(default)]
    pub assets: Vec<String>,
    #[serde(default)]
    pub dust_below: BTreeMap<String, Amount>,
    /// For an incident in which the watcher was behind.
    pub no_expiry_before: Option<Time>,
    pub until: Option<Time>,
    pub network: Option<Network>,
    /// For whoever reads the file.
    #[serde(rename = "description", alias = "name")]
    _description: Option<String>,
}

pub struct PlannedAddress {
    pub request: AddressRequest,
    pub id: Option<String>,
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
        if let Some(name) = self.intents_file() {
            return intents::read(&folder.join(name));
        }
        let Some(json) = &self.intents else { return Ok(Vec::new()) };
        intents::parse_all(json.get()).with_context(|| folder.join(SCENARIO_FILE).display().to_string())
    }

    pub(crate) fn addresses(&self, folder: &Path) -> Result<Vec<PlannedAddress>> {
        let mut addresses = Vec::new();
        for (mut fields, number) in self.addresses.iter().cloned().zip(1..) {
            let id = take_id(&mut fields);
            let request = parse(&serde_json::to_string(&fields)?)
                .with_context(|| format!("{}: address {number}", folder.join(SCENARIO_FILE).display()))?;
            addresses.push(PlannedAddress { request, id });
        }
        Ok(addresses)
    }

    /// The saved replies in `folder`: every file but the scenario's own, expected output and notes.
    pub fn replies(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            if self.is_reply(folder, &path) {
                files.push(path);
            }
        }
        files.sort();

        if files.is_empty() && self.until.is_none() && self.transfers.is_empty() {
            bail!("{} holds no saved replies", folder.display());
        }
        Ok(files)
    }

    fn is_reply(&self, folder: &Path, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_own = name == SCENARIO_FILE || self.intents_file().is_some_and(|file| folder.join(file) == path);
        let is_note = name.ends_with(".md") || name.starts_with("readme");
        let is_expected_output = name.starts_with("expected");
        let is_hidden = name.starts_with('.');
        path.is_file() && !is_own && !is_note && !is_expected_output && !is_hidden
    }
}
