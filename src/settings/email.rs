//! `[email]`: the mail server, and whom the mail is from.

use std::net::IpAddr;

use anyhow::{Context, Result, anyhow, bail, ensure};
use percent_encoding::percent_decode_str;
use url::Url;

use super::{file::Email, secrets::Resolver};
use crate::{
    delivery::{
        Mailer,
        mail::{Encryption, Login, MailServer},
    },
    domain::Secret,
};

const FORM: &str = "write smtp://USER@HOST:PORT for STARTTLS or smtps://USER@HOST:PORT for TLS, \
    and put the password in email.password";

pub(super) fn read(email: &Email, resolver: &Resolver) -> Result<Mailer> {
    let from = email.from.trim().parse();
    let from = from.map_err(|_| anyhow!("email.from: write pay@example.com, or My Shop <pay@example.com>"))?;
    let password = email.password.as_ref().map(|value| resolver.text(value)).transpose().context("email.password")?;
    let url = resolver.text(&email.smtp_url).context("email.smtp_url")?;
    let server = server_at(&url, password).context("email.smtp_url")?;
    Mailer::through(server, from).map_err(|error| anyhow!("email.smtp_url: {error}"))
}

/// No error quotes the URL, which may hold a password.
fn server_at(text: &str, password: Option<String>) -> Result<MailServer> {
    let url = Url::parse(text).map_err(|_| anyhow!(FORM))?;
    // A password with a slash or a hash in it ends up there, and its start passes for the host.
    ensure!(matches!(url.path(), "" | "/") && url.fragment().is_none(), FORM);
    let host = url.host_str().context(FORM)?.trim_matches(['[', ']']).to_lowercase();
    let is_loopback = host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback());

    let (encryption, usual_port) = match (url.scheme(), url.query()) {
        ("smtp", None) if is_loopback => (Encryption::IfOffered, 25),
        ("smtp", None | Some("tls=required")) => (Encryption::StartTls, 587),
        ("smtps", None) => (Encryption::Tls, 465),
        ("smtp" | "smtps", Some(_)) => {
            bail!("it takes no options but ?tls=required; TLS is required except to loopback")
        }
        _ => bail!(FORM),
    };
    Ok(MailServer { host, port: url.port().unwrap_or(usual_port), encryption, login: login_of(&url, password)? })
}

fn login_of(url: &Url, password: Option<String>) -> Result<Option<Login>> {
    let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    ensure!(url.password().is_none() || password.is_none(), "it has a password, and so has email.password");
    let user = decoded(url.username());
    let password = password.or(url.password().map(decoded)).unwrap_or_default();
    match (user.is_empty(), password.is_empty()) {
        (true, true) => Ok(None),
        (false, false) => Ok(Some(Login { user, password: Secret::new(password) })),
        (true, false) => bail!("there is a password but no user; {FORM}"),
        (false, true) => bail!("it names a user, so email.password is needed"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mail_server_is_reached_by_tls_unless_it_is_on_loopback() {
        let cases = [
            // The URL, email.password, and the server or a part of the error.
            ("smtp://mail.example", None, Ok("mail.example 587 StartTls")),
            ("SMTPS://Mail.Example/", None, Ok("mail.example 465 Tls")),
            ("smtp://localhost.example:25", None, Ok("localhost.example 25 StartTls")),
            ("smtp://10.0.0.1:25", None, Ok("10.0.0.1 25 StartTls")),
            ("smtp://localhost", None, Ok("localhost 25 IfOffered")),
            ("smtp://[::1]:2525", None, Ok("::1 2525 IfOffered")),
            ("smtp://127.0.0.1:2525?tls=required", None, Ok("127.0.0.1 2525 StartTls")),
            ("smtp://a%40b.example:p%2Fw@mail.example", None, Ok("mail.example 587 StartTls a@b.example p/w")),
            ("smtp://a@b.example@mail.example", Some("p/w#%41"), Ok("mail.example 587 StartTls a@b.example p/w#%41")),
            ("smtp://mail.example?tls=opportunistic", None, Err("TLS is required")),
            ("smtp://user:12/hunter2@mail.example", None, Err("put the password in")),
            ("smtp://user:hunter2#@mail.example", None, Err("put the password in")),
            ("mail.example:587", None, Err("write smtp://")),
            ("https://mail.example", None, Err("write smtp://")),
            ("smtp://user@mail.example", None, Err("email.password is needed")),
            ("smtp://mail.example", Some("hunter2"), Err("no user")),
            ("smtp://user:hunter2@mail.example", Some("hunter2"), Err("and so has")),
        ];
        for (url, password, expected) in cases {
            match (server_at(url, password.map(str::to_owned)), expected) {
                (Ok(MailServer { host, port, encryption, login }), Ok(expected)) => {
                    let login = login.map(|it| format!(" {} {}", it.user, it.password.expose())).unwrap_or_default();
                    assert_eq!(format!("{host} {port} {encryption:?}{login}"), expected);
                }
                (Err(error), Err(part)) => {
                    let error = error.to_string();
                    assert!(error.contains(part) && !error.contains("hunter2"), "{url}: {error}");
                }
                (outcome, _) => panic!("{url}: {outcome:?}"),
            }
        }
    }
}
