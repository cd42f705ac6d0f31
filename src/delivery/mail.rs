//! Hands mail to the operator's mail server, or in a sandbox to the screen.

use std::{sync::Arc, time::Duration};

use lettre::{
    Address, AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor,
    message::{
        Mailbox,
        header::{ContentType, HeaderName, HeaderValue},
    },
    transport::smtp::{
        self,
        authentication::Credentials,
        client::{CertificateStore, Tls, TlsParameters},
        extension::ClientId,
    },
};
use percent_encoding::percent_decode_str;
use tokio::{sync::Semaphore, time::timeout};

use super::{Reply, excerpt::excerpt};
use crate::domain::{Delivery, Refusal, Secret};

/// Mail servers refuse a client that opens many.
const MAX_CONNECTIONS: usize = 8;
const MAILTO: &str = "mailto:";
const ACCEPTED: u16 = 250;

/// The operator's mail server.
#[derive(Clone, Debug)]
pub struct MailServer {
    pub host: String,
    pub port: u16,
    pub encryption: Encryption,
    pub login: Option<Login>,
}

#[derive(Clone, Debug)]
pub struct Login {
    pub user: String,
    pub password: Secret,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encryption {
    /// TLS from the first byte.
    Tls,
    StartTls,
    /// On loopback: STARTTLS if it is offered, with any certificate, since a local relay seldom has a real one.
    IfOffered,
}

#[derive(Clone)]
pub struct Mailer {
    from: Mailbox,
    route: Route,
    connections: Arc<Semaphore>,
}

#[derive(Clone)]
enum Route {
    Server(Arc<MailServer>, Arc<AsyncSmtpTransport<Tokio1Executor>>),
    /// It is given the recipient and the text.
    Screen(fn(&Address, &str)),
}

impl Mailer {
    /// Fails if the machine's certificate authorities cannot be loaded.
    pub fn through(server: MailServer, from: Mailbox) -> Result<Self, smtp::Error> {
        let tls = TlsParameters::builder(server.host.clone());
        let tls = match server.encryption {
            Encryption::Tls => Tls::Wrapper(tls.build()?),
            Encryption::StartTls => Tls::Required(tls.build()?),
            Encryption::IfOffered => Tls::Opportunistic(
                tls.certificate_store(CertificateStore::None).dangerous_accept_invalid_certs(true).build()?,
            ),
        };
        let mut transport = AsyncSmtpTransport::<Tokio1Executor>::builder_dangerous(&server.host)
            .port(server.port)
            .tls(tls)
            .hello_name(ClientId::Domain(from.email.domain().to_owned()));
        if let Some(Login { user, password }) = &server.login {
            transport = transport.credentials(Credentials::new(user.clone(), password.expose().to_owned()));
        }
        Ok(Self::new(from, Route::Server(Arc::new(server), Arc::new(transport.build()))))
    }

    pub(crate) fn showing(from: Mailbox, show: fn(&Address, &str)) -> Self {
        Self::new(from, Route::Screen(show))
    }

    fn new(from: Mailbox, route: Route) -> Self {
        Self { from, route, connections: Arc::new(Semaphore::new(MAX_CONNECTIONS)) }
    }

    pub(crate) fn server(&self) -> Option<&MailServer> {
        match &self.route {
            Route::Server(server, _) => Some(server),
            Route::Screen(_) => None,
        }
    }

    pub(crate) fn from(&self) -> &Mailbox {
        &self.from
    }

    /// Connects, encrypts and signs in, and sends nothing.
    pub(crate) async fn try_server(&self) -> Result<(), String> {
        let Route::Server(server, transport) = &self.route else { return Ok(()) };
        match transport.test_connection().await {
            Ok(true) => Ok(()),
            Ok(false) => Err("it hung up after its greeting".into()),
            Err(error) => Err(describe(&error, server)),
        }
    }

    /// Fails if no answer came. The caller ends it after `time_limit`.
    pub(super) async fn send(&self, delivery: &Delivery, url: &str, time_limit: Duration) -> Result<Reply, String> {
        let to = recipient(url).map_err(|refusal| refusal.message)?;
        let accepted = Reply { status: Some(ACCEPTED), ..Reply::default() };
        let (server, transport) = match &self.route {
            Route::Server(server, transport) => (server, transport),
            Route::Screen(show) => {
                show(&to, &delivery.body);
                return Ok(accepted);
            }
        };

        // Half of the time is left for the mail itself, since one that is cut off may arrive twice.
        let Ok(_connection) = timeout(time_limit / 2, self.connections.acquire()).await else {
            return Err(format!("all {MAX_CONNECTIONS} connections to the mail server are busy"));
        };
        let Err(error) = transport.send(self.mail(delivery, to)?).await else { return Ok(accepted) };
        Ok(Reply { status: error.status().map(u16::from), retry_after: None, error: Some(describe(&error, server)) })
    }

    fn mail(&self, delivery: &Delivery, to: Address) -> Result<Message, String> {
        let subject = delivery.body.lines().next().unwrap_or_default();
        // The same at each attempt and after a restore, so that a mail reader can drop a repeat.
        let id = format!("<{}.{}@{}>", delivery.event_id, delivery.endpoint, self.from.email.domain());
        // RFC 3834: no holiday notice comes back.
        let automatic = HeaderValue::new(HeaderName::new_from_ascii_str("Auto-Submitted"), "auto-generated".into());
        Message::builder()
            .from(self.from.clone())
            .to(to.into())
            .subject(subject)
            .message_id(Some(id))
            .raw_header(automatic)
            .header(ContentType::TEXT_PLAIN)
            .body(delivery.body.clone())
            .map_err(|error| error.to_string())
    }
}

/// A server may quote what it was sent.
fn describe(error: &smtp::Error, server: &MailServer) -> String {
    let mut text = match (error.status(), std::error::Error::source(error)) {
        (Some(status), Some(words)) => format!("SMTP {status}: {words}"),
        _ => error.to_string(),
    };
    if let Some(login) = &server.login {
        text = text.replace(login.password.expose(), "[secret]");
    }
    excerpt(&text)
}

/// Whether the text is meant as a `mailto:` URL, or as a bare address.
pub(crate) fn is_for_mail(text: &str) -> bool {
    without_scheme(text).is_some() || (text.contains('@') && !text.contains(':'))
}

/// The `mailto:` URL to store for what a person has typed.
pub(crate) fn mailto(text: &str) -> Result<String, Refusal> {
    let address = recipient(text)?;
    Ok(format!("{MAILTO}{}@{}", address.user(), address.domain().to_lowercase()))
}

fn without_scheme(text: &str) -> Option<&str> {
    let (scheme, rest) = text.trim().split_at_checked(MAILTO.len())?;
    scheme.eq_ignore_ascii_case(MAILTO).then_some(rest)
}

fn recipient(text: &str) -> Result<Address, Refusal> {
    let refusal = || {
        let why = "give one mail address and nothing else, such as owner@example.com; add an endpoint for each address";
        Refusal::invalid("invalid_webhook_url", why)
    };
    let address = percent_decode_str(without_scheme(text).unwrap_or(text)).decode_utf8_lossy();
    let address = address.trim();
    // An address may hold these, but a URL would read them otherwise, and a relay may route by them.
    if address.contains(['?', '#', '%', '!', '/', '"', '[']) {
        return Err(refusal());
    }
    address.parse().map_err(|_| refusal())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endpoint_has_one_address_however_it_is_typed() {
        let stored = Some("mailto:Owner+shop@example.com");
        let cases = [
            ("mailto:Owner+shop@example.com", stored),
            (" MAILTO: Owner+shop@Example.COM\n", stored),
            ("Owner+shop@example.com", stored),
            ("mailto:Owner%2Bshop%40example.com", stored),
            ("mailto:", None),
            ("mailto:owner", None),
            ("mailto://owner@example.com", None),
            ("mailto:a@example.com,b@example.com", None),
            ("mailto:a@example.com?bcc=b@example.com", None),
            ("mailto:a@example.com%0D%0ABcc:b@example.com", None),
            ("mailto:a@[10.0.0.1]", None),
        ];
        for (text, expected) in cases {
            assert!(is_for_mail(text), "{text}");
            assert_eq!(mailto(text).ok().as_deref(), expected, "{text}");
        }
        assert!(!is_for_mail("https://user@example.com/"));
    }
}
