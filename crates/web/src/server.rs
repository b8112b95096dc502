//! Serves the page on loopback. The token is part of every path: a cookie would also go to
//! whatever else listens on this machine, such as an app that an agent has written.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::{self, HeaderName, HeaderValue};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};

use crate::{Backend, Deed, Query, page};

const HEADERS: [(HeaderName, &str); 4] = [
    (header::CACHE_CONTROL, "no-store"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::X_FRAME_OPTIONS, "DENY"),
];

/// A port that is taken, and not yet served.
pub struct Server {
    listener: TcpListener,
    port: u16,
    token: String,
}

impl Server {
    /// Takes `port` on loopback, or with 0 a free one.
    pub fn bind(port: u16) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        listener.set_nonblocking(true)?;
        Ok(Self { port: listener.local_addr()?.port(), listener, token: page::secret()? })
    }

    /// The page's address, with its token.
    pub fn address(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.port, self.token)
    }

    /// Answers requests until the process ends.
    pub fn serve(self, backend: impl Backend) -> io::Result<()> {
        let (html, home) = (page::page(&Value::Null, "'self'")?, format!("/{}/", self.token));
        let (asked, acting) = {
            let backend = Arc::new(backend);
            (Arc::clone(&backend), backend)
        };
        let router = Router::new()
            .route(&home, get(async move || Html(html)))
            .route(
                &format!("{home}ask"),
                post(move |Json(query): Json<Query>| answer(move || asked.ask(&query))),
            )
            .route(
                &format!("{home}act"),
                post(move |Json(deed): Json<Deed>| answer(move || acting.act(&deed))),
            )
            .route(&format!("/{}", self.token), get(async move || Redirect::temporary(&home)))
            .layer(from_fn_with_state(Arc::<str>::from(self.token), guard));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(async {
            axum::serve(tokio::net::TcpListener::from_std(self.listener)?, router).await
        })
    }
}

async fn answer(work: impl FnOnce() -> anyhow::Result<Value> + Send + 'static) -> Response {
    match tokio::task::spawn_blocking(work).await.unwrap_or_else(|panic| Err(panic.into())) {
        Ok(value) => Json(value).into_response(),
        Err(error) => Json(json!({ "error": format!("{error:#}") })).into_response(),
    }
}

async fn guard(State(token): State<Arc<str>>, request: Request, next: Next) -> Response {
    let headers = request.headers();
    let header = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let refusal =
        refusal(&token, request.uri().path(), header(header::HOST), header(header::ORIGIN));
    let mut response = match refusal {
        Some(reason) => (StatusCode::FORBIDDEN, reason).into_response(),
        None => next.run(request).await,
    };
    response
        .headers_mut()
        .extend(HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

/// Any port will do in `host`, since a tunnel has its own.
fn refusal(
    token: &str,
    path: &str,
    host: Option<&str>,
    origin: Option<&str>,
) -> Option<&'static str> {
    let host = host.unwrap_or_default();
    let name = host
        .rsplit_once(':')
        .filter(|(_, port)| port.parse::<u16>().is_ok())
        .map_or(host, |(name, _)| name);
    let given = path.split('/').nth(1).unwrap_or_default();
    // Keyed hashes are compared first, so that the time taken says nothing of the token.
    let hasher = RandomState::new();
    if !["127.0.0.1", "localhost", "[::1]"].contains(&name) {
        Some("This dashboard answers only as 127.0.0.1 or localhost.")
    } else if origin.is_some_and(|origin| origin.strip_prefix("http://") != Some(host)) {
        Some("This dashboard answers only its own page.")
    } else if hasher.hash_one(given) != hasher.hash_one(token) || given != token {
        Some("Open the address that `autoland ui` has printed. Each start gives a new one.")
    } else {
        None
    }
}
