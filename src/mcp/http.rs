//! Streamable HTTP and metrics on loopback, for those who hold the token.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, HOST, ORIGIN, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode, Uri};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;

use super::{LARGEST_MESSAGE, Server, metrics};
use crate::config::Home;

const TOKEN_FILE: &str = "http-token";
/// An agent may work for hours between two calls.
const SESSION_LASTS: Duration = Duration::from_secs(12 * 3600);

pub struct Listener {
    pub address: SocketAddr,
    pub token_file: PathBuf,
    socket: TcpListener,
    token: Arc<str>,
}

impl Listener {
    pub async fn bind(address: SocketAddr, home: &Home) -> Result<Listener> {
        ensure!(address.ip().is_loopback(), "{address} is not a loopback address; use 127.0.0.1:{}", address.port());
        let token = home.random_name(TOKEN_FILE)?.into();
        let socket = TcpListener::bind(address).await;
        let socket = socket.with_context(|| format!("cannot listen on {address}; choose another port"))?;
        Ok(Listener { address: socket.local_addr()?, token_file: home.file(TOKEN_FILE), socket, token })
    }

    pub async fn serve(self, server: Server) -> Result<()> {
        let mut sessions = LocalSessionManager::default();
        sessions.session_config.keep_alive = Some(SESSION_LASTS);
        // The guard checks the host, for every path.
        let config = StreamableHttpServerConfig::default().disable_allowed_hosts();
        let (config, shared) = (config.with_max_request_body_bytes(LARGEST_MESSAGE), server.clone());
        let mcp = StreamableHttpService::new(move || Ok(shared.for_another_connection()), sessions.into(), config);
        let routes = Router::new().route_service("/mcp", mcp).route("/metrics", axum::routing::get(scrape));
        let guarded = routes.layer(middleware::from_fn_with_state(self.token, guard)).with_state(server);
        // An event stream is several small writes, and each would wait for the last one's acknowledgement.
        Ok(axum::serve(self.socket.tap_io(|stream| drop(stream.set_nodelay(true))), guarded).await?)
    }
}

/// A web page can reach loopback under a name that it controls, so names are checked as well as the token.
async fn guard(State(token): State<Arc<str>>, request: Request, next: Next) -> Response {
    let headers = request.headers();
    if !headers.get(HOST).is_some_and(names_loopback) || !headers.get_all(ORIGIN).iter().all(names_loopback) {
        return (StatusCode::FORBIDDEN, "Host and Origin must be localhost or a loopback address\n").into_response();
    }
    let given = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let given = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    if !given.is_some_and(|(_, given)| given.trim().as_bytes().ct_eq(token.as_bytes()).into()) {
        let fix = format!("send `Authorization: Bearer TOKEN`, with the text of {TOKEN_FILE} in the governor's home\n");
        return (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], fix).into_response();
    }
    next.run(request).await
}

fn names_loopback(header: &HeaderValue) -> bool {
    let uri = Uri::try_from(header.as_bytes()).unwrap_or_default();
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|address: std::net::IpAddr| address.is_loopback())
}

async fn scrape(State(server): State<Server>) -> Response {
    match server.ask(metrics::render).await {
        Ok(text) => ([(CONTENT_TYPE, metrics::MEDIA_TYPE)], text).into_response(),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, format!("{error:#}\n")).into_response(),
    }
}
