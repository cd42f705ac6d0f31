//! `/api-keys/authorize`: where a plugin's set-up button leads. The owner approves, and the browser takes a new key to
//! the shop.
//!
//! There is no cookie or session. Each approval needs the owner's key typed into this page, so another site has
//! nothing to ride on.

use askama::Template;
use axum::{
    http::{HeaderMap, HeaderValue, StatusCode, Uri, header},
    response::Response,
};
use url::Url;

use super::{ApiError, App, Result, permissions};
use crate::{
    domain::{ApiKey, KeyTerms, MerchantId, Role, Secret, inert},
    http::{
        State,
        gate::authenticate,
        pages::{Form, POLICY, page},
    },
    merchants::generate_key,
};

const MAX_NAME_CHARS: usize = 60;

/// Anyone can write this, and send its link to the owner.
struct Request {
    /// What the plugin calls itself.
    name: Option<String>,
    /// `None` if the owner is to copy the key.
    redirect: Option<Url>,
    permissions: Vec<String>,
}

impl Request {
    fn read(app: &App, uri: &Uri) -> Result<Self, String> {
        let query = Form::in_query(uri);
        let name = query.all("applicationName").pop();
        Ok(Self {
            name: name.map(|name| inert(&format!("{name:.MAX_NAME_CHARS$}"))),
            redirect: query.all("redirect").pop().map(|url| shops_url(app, &url)).transpose()?,
            permissions: query.all("permissions"),
        })
    }

    /// With its port, if that is not the usual one.
    fn site(&self) -> Option<&str> {
        self.redirect.as_ref().map(Url::authority)
    }

    fn key_name(&self) -> String {
        let name = self.name.as_deref().unwrap_or("A plugin");
        self.site().map_or_else(|| name.to_owned(), |site| format!("{name} at {site:.100}"))
    }
}

/// The shop's webhooks will have to pass the guard, so its key goes nowhere else either.
fn shops_url(app: &App, text: &str) -> Result<Url, String> {
    let url =
        app.guard.check(text).map_err(|refusal| refusal.message.replace("the webhook URL", "The shop's address"))?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err("The shop's address has a user name, which hides where the key would go".into());
    }
    Ok(url)
}

enum Step {
    /// With what was wrong with the last try.
    Asking(Request, Option<String>),
    Approved(Request, Grant),
    Refused(String),
}

struct Grant {
    key: Secret,
    store: MerchantId,
    permissions: Vec<String>,
}

#[derive(Template)]
#[template(path = "approval.html")]
struct Approval<'a> {
    step: Step,
    server_url: &'a str,
}

fn render(app: &App, status: StatusCode, step: Step) -> Result<Response> {
    // A browser applies `form-action` to the shop's own redirects too, which may lead to another of its hosts.
    let policy = match step {
        Step::Approved(..) => POLICY.replace("form-action 'self'", "form-action http: https:"),
        _ => POLICY.to_owned(),
    };
    let html = Approval { step, server_url: app.public_url() }.render();
    let mut response = page(html.map_err(|_| ApiError::plain(StatusCode::INTERNAL_SERVER_ERROR))?, &policy);
    *response.status_mut() = status;
    response.headers_mut().insert(header::X_FRAME_OPTIONS, HeaderValue::from_static("DENY"));
    // With no referrer at all, a browser would not name this page's origin when it posts.
    response.headers_mut().insert(header::REFERRER_POLICY, HeaderValue::from_static("same-origin"));
    Ok(response)
}

pub(super) async fn ask(app: State, uri: Uri) -> Result<Response> {
    match Request::read(&app, &uri) {
        Ok(request) => render(&app, StatusCode::OK, Step::Asking(request, None)),
        Err(why) => render(&app, StatusCode::BAD_REQUEST, Step::Refused(why)),
    }
}

pub(super) async fn approve(app: State, uri: Uri, headers: HeaderMap, form: Form) -> Result<Response> {
    if is_from_another_site(&headers) {
        let why = "Another site has sent this form. Start again from the plugin's settings";
        return render(&app, StatusCode::FORBIDDEN, Step::Refused(why.into()));
    }
    let request = match Request::read(&app, &uri) {
        Ok(request) => request,
        Err(why) => return render(&app, StatusCode::BAD_REQUEST, Step::Refused(why)),
    };
    match grant(&app, &request, Secret::new(form.text("key").trim())).await {
        Ok(grant) => render(&app, StatusCode::OK, Step::Approved(request, grant)),
        Err(error) => render(&app, error.status, Step::Asking(request, Some(error.error))),
    }
}

/// Browsers send `Sec-Fetch-Site` only over HTTPS and to their own machine.
fn is_from_another_site(headers: &HeaderMap) -> bool {
    if let Some(site) = headers.get("sec-fetch-site") {
        return site != "same-origin";
    }
    let Some(origin) = headers.get(header::ORIGIN) else { return false };
    let origin = origin.to_str().ok().and_then(|origin| Url::parse(origin).ok());
    let is_ours = origin.zip(headers.get(header::HOST)).is_some_and(|(origin, host)| host == origin.authority());
    !is_ours
}

async fn grant(app: &State, request: &Request, owners_key: Secret) -> Result<Grant> {
    let Some(owner) = authenticate(app, ApiKey::hash(&owners_key)).await? else {
        return Err(ApiError::forbidden("that is not a valid API key"));
    };
    if owner.merchant.is_platform() {
        return Err(ApiError::forbidden(
            "that is a platform's key; open the merchant in the console, and make a key there",
        ));
    }
    if owner.role != Role::Full {
        return Err(ApiError::forbidden(format!("that key has the role {}, and this needs your full key", owner.role)));
    }

    let terms = KeyTerms::new(Some(&request.key_name()), Some(Role::Plugin))?;
    let permissions = permissions::granted(&request.permissions, &owner.merchant);
    app.edit_directory(move |_, directory| {
        let key = generate_key();
        directory.actor = owner.holder();
        directory.issue_key(&owner.merchant, &key, terms)?;
        Ok(Grant { key, store: owner.merchant, permissions })
    })
    .await
}
