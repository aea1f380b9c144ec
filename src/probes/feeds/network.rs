//! The two things that reading a feed asks of the outside world.

use std::io;
use std::net::SocketAddr;

use reqwest::header::HeaderMap;
use reqwest::redirect::Policy;
use reqwest::{Client, Response, Url};

pub trait Network: Sync {
    fn resolve(&self, host: &str, port: u16) -> impl Future<Output = io::Result<Vec<SocketAddr>>>;

    /// Sends one GET to one of `addresses` and nowhere else.
    fn get(
        &self,
        url: &Url,
        addresses: &[SocketAddr],
        headers: HeaderMap,
    ) -> impl Future<Output = io::Result<Response>>;
}

pub struct Internet;

impl Network for Internet {
    async fn resolve(&self, host: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
        Ok(tokio::net::lookup_host((host, port)).await?.collect())
    }

    async fn get(&self, url: &Url, addresses: &[SocketAddr], headers: HeaderMap) -> io::Result<Response> {
        // A proxy, a second look-up or a followed redirect could each reach an address that nobody checked.
        let client = Client::builder()
            .no_proxy()
            .resolve_to_addrs(url.host_str().unwrap_or_default(), addresses)
            .redirect(Policy::none())
            .user_agent(concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION")))
            .build();
        client.map_err(io::Error::other)?.get(url.clone()).headers(headers).send().await.map_err(io::Error::other)
    }
}
