//! Keeps the folders of `src/` in layers, and its files out of circles. Files at its top, such as `clock.rs`, are in no layer.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

/// What each folder may use, besides itself and `domain`: whole folders, or single modules and items.
const MAY_USE: &[(&str, &[&str])] = &[
    ("domain", &[]),
    ("store", &[]),
    ("source", &[]),
    ("rates", &["source"]),
    ("delivery", &["store"]),
    // Of a source, the books know only what it is asked for.
    ("books", &["store", "delivery::outbox", "source::Target"]),
    ("merchants", &["store", "delivery::profile", "delivery::mail", "delivery::guard", "delivery::Guard"]),
    ("watch", &["store", "source", "books"]),
    ("alerts", &["store", "rates", "delivery", "books", "watch::Readiness"]),
    ("wallets", &["source", "watch::choose"]),
    // A rescan and an audit choose, read and confirm as the watcher does.
    (
        "upkeep",
        &[
            "store",
            "source",
            "books",
            "merchants",
            "delivery",
            "watch::choose",
            "watch::confirm",
            "watch::reader",
            "watch::Headway",
        ],
    ),
    (
        "settings",
        &[
            "delivery::profile",
            "delivery::Retries",
            "delivery::Mailer",
            "delivery::mail",
            "delivery::guard",
            "delivery::Guard",
            "merchants::MerchantSpec",
            "merchants::StorefrontChange",
            "rates",
            "source::ProviderUrl",
            "source::SourceKind",
            "store::Location",
            "store::PostgresUrl",
        ],
    ),
    (
        "http",
        &[
            "store",
            "source",
            "rates",
            "delivery",
            "books",
            "merchants",
            "watch",
            "alerts",
            "wallets",
            "upkeep",
            "settings",
        ],
    ),
    ("sandbox", &["store", "source", "delivery", "books", "merchants", "watch", "wallets", "upkeep", "http"]),
    (
        "service",
        &[
            "store",
            "source",
            "rates",
            "delivery",
            "books",
            "merchants",
            "watch",
            "alerts",
            "upkeep",
            "settings",
            "http",
        ],
    ),
    (
        "cli",
        &[
            "service",
            "store",
            "source",
            "rates",
            "delivery",
            "books",
            "merchants",
            "watch",
            "upkeep",
            "settings",
            "http",
            "sandbox",
        ],
    ),
];

/// A path, written in one folder, that leads into another.
struct Import {
    file: PathBuf,
    from: String,
    to: String,
    /// From the crate's root.
    path: String,
}

#[test]
fn a_folder_imports_only_what_it_may() {
    let mut forbidden = Vec::new();
    for import in imports() {
        if !is_allowed(&import) {
            forbidden.push(format!("{} may not use {}", import.file.display(), import.path));
        }
    }
    assert!(forbidden.is_empty(), "\n{}", forbidden.join("\n"));
}

#[test]
fn no_two_folders_import_each_other() {
    let edges: BTreeSet<_> = imports().into_iter().map(|import| (import.from, import.to)).collect();
    assert!(!edges.is_empty(), "no imports were found");
    for (from, to) in &edges {
        assert!(!edges.contains(&(to.clone(), from.clone())), "{from} and {to} import each other");
    }
}

/// A folder's `mod.rs` and the files under it are one unit, which may share types freely.
#[test]
fn no_two_files_import_each_other() {
    let mut paths_of = BTreeMap::new();
    for file in rust_files(Path::new("src")) {
        let code = fs::read_to_string(&file).unwrap();
        let without_tests = code.split("#[cfg(test)]\nmod tests").next().unwrap();
        let module = module_of(&file);
        paths_of.insert(module.join("::"), paths_in(without_tests, &module));
    }

    let mut edges = BTreeSet::new();
    for (from, paths) in &paths_of {
        edges.extend(paths.iter().filter_map(|path| Some((from.as_str(), home_of(path, &paths_of)?))));
    }
    assert!(edges.contains(&("watch::watcher", "domain::checkpoint")), "re-exports were not followed");
    let is_circle =
        |(from, to): &&(&str, &str)| from < to && !to.starts_with(&format!("{from}::")) && edges.contains(&(to, from));
    let circles: Vec<_> = edges.iter().filter(is_circle).collect();
    assert!(circles.is_empty(), "these import each other: {circles:?}");
}

/// The module that defines what `path` names, past any that only passes it on.
fn home_of<'a>(path: &str, paths_of: &'a BTreeMap<String, Vec<String>>) -> Option<&'a str> {
    let is_within = |module: &&String| format!("{path}::").starts_with(&format!("{module}::"));
    let module = paths_of.keys().filter(is_within).max_by_key(|module| module.len())?;
    let item = path[module.len()..].split("::").nth(1);
    let passes_it_on = |other: &&String| *other != path && other.rsplit("::").next() == item;
    match paths_of[module].iter().filter(|other| other.starts_with(module)).find(passes_it_on) {
        Some(source) => home_of(source, paths_of),
        None => Some(module),
    }
}

#[test]
fn every_folder_has_a_rule() {
    let listed: BTreeSet<_> = MAY_USE.iter().map(|(folder, _)| folder.to_string()).collect();
    assert_eq!(folders(), listed);
}

#[test]
fn paths_are_found_however_they_are_written() {
    let cases: &[(&str, &[&str])] = &[
        ("use crate::store::Db;", &["store::Db"]),
        ("use crate::{a::{self, B as C, d::*},\n e};", &["a", "a::B", "a::d", "e"]),
        ("let x = crate::http::bind(crate::a::B, c);", &["http::bind", "a::B"]),
        ("pub use self::child::Item;", &["books::receive::child::Item"]),
        ("use super::Sibling;", &["books::Sibling"]),
        ("use super::super::{source::Page, watch};", &["source::Page", "watch"]),
        ("/// See [`crate::http::App`].\npub(crate) fn f() {}", &[]),
    ];
    for (code, paths) in cases {
        assert_eq!(paths_in(code, &["books", "receive"]), *paths, "{code}");
    }
}

fn is_allowed(import: &Import) -> bool {
    if import.to == "domain" {
        return true;
    }
    let Some((_, allowed)) = MAY_USE.iter().find(|(folder, _)| *folder == import.from) else {
        return false;
    };
    allowed.iter().any(|prefix| import.path == *prefix || import.path.starts_with(&format!("{prefix}::")))
}

fn folders() -> BTreeSet<String> {
    let mut folders = BTreeSet::new();
    for entry in fs::read_dir("src").unwrap() {
        let entry = entry.unwrap();
        if entry.path().is_dir() {
            folders.insert(entry.file_name().into_string().unwrap());
        }
    }
    folders
}

fn rust_files(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(rust_files(&path));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            files.push(path);
        }
    }
    files
}

fn imports() -> Vec<Import> {
    let folders = folders();
    let mut imports = Vec::new();
    for from in &folders {
        for file in rust_files(&Path::new("src").join(from)) {
            let code = fs::read_to_string(&file).unwrap();
            for path in paths_in(&code, &module_of(&file)) {
                let to = path.split("::").next().unwrap().to_owned();
                if to != *from && folders.contains(&to) {
                    imports.push(Import { file: file.clone(), from: from.clone(), to, path });
                }
            }
        }
    }
    imports
}

/// `src/a/b.rs` and `src/a/b/mod.rs` are both `["a", "b"]`.
fn module_of(file: &Path) -> Vec<&str> {
    let names = file.strip_prefix("src").unwrap().iter();
    let names = names.map(|name| name.to_str().unwrap().trim_end_matches(".rs"));
    names.filter(|name| *name != "mod").collect()
}

/// Every path outside comments that starts with `crate`, `super` or `self`, spelled out from the crate's root.
fn paths_in(code: &str, module: &[&str]) -> Vec<String> {
    let lines: Vec<_> = code.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let code = lines.join("\n");

    let mut paths = Vec::new();
    let mut rest = code.as_str();
    while let Some(start) = ["crate::", "super::", "self::"].iter().filter_map(|root| rest.find(root)).min() {
        rest = read_tree(&rest[start..], module.to_vec(), &mut paths);
    }
    paths
}

/// Reads `a::b` or `a::{b, c::d}` from the start of `code`, below `path`. Gives the code that follows.
fn read_tree<'a>(code: &'a str, mut path: Vec<&'a str>, paths: &mut Vec<String>) -> &'a str {
    if let Some(group) = code.strip_prefix('{') {
        let mut rest = group.trim_start();
        while !rest.starts_with('}') {
            rest = read_tree(rest, path.clone(), paths);
            let end_of_item = rest.find([',', '}']).unwrap();
            rest = rest[end_of_item..].trim_start_matches(',').trim_start();
        }
        return &rest[1..];
    }

    let end_of_name = code.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(code.len());
    let (name, rest) = code.split_at(end_of_name);
    match name {
        "crate" => path.clear(),
        "super" => {
            path.pop();
        }
        "" | "self" => {}
        _ => path.push(name),
    }
    if let Some(below) = rest.strip_prefix("::") {
        return read_tree(below, path, paths);
    }
    paths.push(path.join("::"));
    rest
}
