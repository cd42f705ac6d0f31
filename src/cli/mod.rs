//! The commands, a file for each. Results go to standard output, and logs to standard error.

/// Like `println!`, but gives a failure to write as an error.
macro_rules! say {
    ($($text:tt)*) => {{
        use std::io::Write;
        writeln!(std::io::stdout(), $($text)*)
    }};
}

mod audit;
mod backup;
mod check;
mod compact;
mod copy_to_postgres;
mod demo;
mod dispute;
mod export;
mod health;
mod import;
mod init;
mod merchant;
mod platform;
mod record;
mod replay;
mod rescan;
mod sandbox;
mod serve;

use std::{
    io::{self, ErrorKind, IsTerminal, Write},
    path::PathBuf,
    process::ExitCode,
    str::FromStr,
    thread,
    time::Duration,
};

use anyhow::{Result, anyhow, bail, ensure};
use clap::{CommandFactory, Parser, Subcommand, ValueEnum};
use clap_complete::Shell;
use indicatif::{ProgressBar, ProgressStyle};
use tokio::runtime;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::{Layer, filter::Targets, layer::SubscriberExt};

use crate::{books::Bookkeeper, service::open_books, settings::Settings, store::Location, tls, watch::Headway};

#[derive(Parser)]
#[command(name = "lumenhook", version, about)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[arg(
        long,
        global = true,
        env = "LUMENHOOK_LOG_FORMAT",
        default_value = "text",
        ignore_case = true,
        help_heading = "Logging"
    )]
    log_format: LogFormat,
    /// error, warn, info or debug [default: info for serve, otherwise warn]
    #[arg(long, global = true, env = "LUMENHOOK_LOG_LEVEL", help_heading = "Logging")]
    log_level: Option<LevelFilter>,
}

#[derive(Clone, Copy, ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

#[derive(Subcommand)]
enum Command {
    /// Run the API, the watchers and the delivery queue
    Serve(Config),
    /// Play payments and a deposit through the real service, with no set-up and no network
    Demo,
    /// Stay up on a simulated network, for building an integration
    Sandbox(sandbox::Args),
    /// Write a settings file with fresh secrets
    Init(init::Args),
    /// Check the settings, the sources, the accounts and the webhook URLs
    Check(Config),
    /// Add and change merchants and their keys, with no restart
    Merchant(merchant::Args),
    /// Make and revoke the keys that act for every merchant
    Platform(platform::Args),
    /// Make deposit addresses for the memos in a CSV file, all or none
    Import(import::Args),
    /// Run saved replies through the real reconciler, and print the events
    Replay(replay::Args),
    /// Save an account's payments in a form that `replay` reads
    Record(record::Args),
    /// Write one payment's history as a folder that `replay` runs
    Export(export::Args),
    /// Read the chain again; nothing is credited twice
    Rescan(rescan::Args),
    /// Compare the chain with the store, transfer by transfer
    Audit(audit::Args),
    /// List what the providers disagree on, and decide a dispute
    Dispute(dispute::Args),
    /// Copy the SQLite database to a file, also while the service runs
    Backup(backup::Args),
    /// Give the SQLite file's free space back to the disk; writes wait meanwhile
    Compact(Config),
    /// Copy the SQLite database into an empty PostgreSQL one, and verify the copy
    CopyToPostgres(copy_to_postgres::Args),
    /// Exit with 0 if the service answers /health, as a container's health check
    Health(Config),
    /// Print a shell's completions
    Completions { shell: Shell },
}

#[derive(clap::Args)]
struct Config {
    /// The settings file
    #[arg(long, short, global = true, env = "LUMENHOOK_CONFIG", default_value = "config.toml", value_name = "FILE")]
    config: PathBuf,
}

impl Config {
    fn load(&self) -> Result<Settings> {
        Settings::load(&self.config)
    }
}

/// For a tool that works on what the service has stored, and must not conjure up an empty database.
async fn existing_books(settings: &Settings) -> Result<Bookkeeper> {
    if let Location::Sqlite(path) = &settings.database {
        ensure!(path.exists(), "there is no database at {}; `lumenhook serve` makes it", path.display());
    }
    open_books(settings).await
}

/// The path of the SQLite database. `otherwise` is the advice for someone on PostgreSQL.
fn existing_file(database: &Location, otherwise: &str) -> Result<PathBuf> {
    let Location::Sqlite(path) = database else { bail!("the database is PostgreSQL; {otherwise}") };
    ensure!(path.exists(), "there is no database at {}", path.display());
    Ok(path.clone())
}

/// For requests to a lumenhook on this machine.
fn local_client() -> Result<reqwest::Client> {
    let builder = reqwest::Client::builder().tls_backend_preconfigured(tls::trusting_system());
    Ok(builder.no_proxy().timeout(Duration::from_secs(10)).build()?)
}

/// Parses an address after clap has, because clap would repeat a secret key in its error.
fn address<T: FromStr<Err = String>>(flag: &str, text: &str) -> Result<T> {
    text.parse().map_err(|why| anyhow!("{flag}: {why}"))
}

fn optional_address<T: FromStr<Err = String>>(flag: &str, text: Option<&str>) -> Result<Option<T>> {
    text.map(|text| address(flag, text)).transpose()
}

/// On standard error, if that is a terminal. Its prefix is what it counts.
fn progress_bar(what: impl ToString) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {human_pos}/{human_len} {prefix}, {eta} left");
    let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(0).with_style(style).with_message(what.to_string()).with_prefix("ledgers")
}

fn show_progress(bar: &ProgressBar, Headway { done, all }: Headway) {
    bar.set_length(all.into());
    bar.set_position(done.into());
}

/// Only lumenhook's own lines are logged, at any level: a library's may hold a URL with its key.
fn start_logging(format: LogFormat, level: LevelFilter) {
    // With internal errors on, a full disk under standard error would be a panic.
    let layer = tracing_subscriber::fmt::layer().with_writer(io::stderr).with_target(false).log_internal_errors(false);
    let layer = match format {
        LogFormat::Text => layer.with_ansi(io::stderr().is_terminal()).boxed(),
        LogFormat::Json => layer.json().flatten_event(true).boxed(),
    };
    let own_lines = Targets::new().with_target("lumenhook", level);
    let subscriber = tracing_subscriber::registry().with(layer).with(own_lines);
    tracing::subscriber::set_global_default(subscriber).ok();
}

async fn run(command: Command) -> Result<()> {
    match command {
        Command::Serve(config) => serve::run(config).await,
        Command::Demo => demo::run().await,
        Command::Sandbox(args) => sandbox::run(args).await,
        Command::Init(args) => init::run(&args),
        Command::Check(config) => check::run(config.load()?).await,
        Command::Merchant(args) => merchant::run(args).await,
        Command::Platform(args) => platform::run(args).await,
        Command::Import(args) => import::run(args).await,
        Command::Replay(args) => replay::run(args).await,
        Command::Record(args) => record::run(args).await,
        Command::Export(args) => export::run(args).await,
        Command::Rescan(args) => rescan::run(args).await,
        Command::Audit(args) => audit::run(args).await,
        Command::Dispute(args) => dispute::run(args).await,
        Command::Backup(args) => backup::run(&args),
        Command::Compact(config) => compact::run(&config),
        Command::CopyToPostgres(args) => copy_to_postgres::run(args).await,
        Command::Health(config) => health::run(config).await,
        Command::Completions { shell } => print_completions(shell),
    }
}

fn print_completions(shell: Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "lumenhook", &mut script);
    io::stdout().write_all(&script)?;
    Ok(())
}

fn run_to_end(command: Command) -> Result<()> {
    // One core is left for the thread that writes to the database, which is the busiest.
    let cores = thread::available_parallelism().map_or(1, |cores| cores.get());
    let workers = (cores - 1).clamp(1, 4);
    let runtime = runtime::Builder::new_multi_thread().worker_threads(workers).enable_all().build()?;

    let outcome = runtime.block_on(run(command));
    // A name lookup that hangs must not hold up the exit.
    runtime.shutdown_timeout(Duration::from_secs(2));
    outcome
}

fn report_failure(error: &anyhow::Error, format: LogFormat) {
    let is_broken_pipe = error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe);
    if is_broken_pipe {
        // Whoever read the output, such as `head`, has had enough.
        return;
    }
    match format {
        LogFormat::Text => {
            writeln!(io::stderr(), "error: {error:#}").ok();
        }
        LogFormat::Json => tracing::error!("{error:#}"),
    }
}

pub fn main() -> ExitCode {
    let Cli { command, log_format, log_level } = Cli::parse();
    let usual_level = if matches!(command, Command::Serve(_)) { LevelFilter::INFO } else { LevelFilter::WARN };
    start_logging(log_format, log_level.unwrap_or(usual_level));

    match run_to_end(command) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            report_failure(&error, log_format);
            ExitCode::FAILURE
        }
    }
}
