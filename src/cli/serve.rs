use std::net::SocketAddr;

use anyhow::Result;
use tracing::level_filters::LevelFilter;

use super::terminal::note;
use crate::governor::Setting;
use crate::mcp::{Listener, Server, serve_stdio};

pub fn run(setting: Setting, http: Option<SocketAddr>) -> Result<()> {
    let setting = Setting { program: std::env::current_exe().ok(), ..setting };
    let level = setting.environment.var("USAGE_GOVERNOR_LOG").and_then(|level| level.parse().ok());
    tracing_subscriber::fmt().with_writer(std::io::stderr).with_max_level(level.unwrap_or(LevelFilter::WARN)).init();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(async {
        tokio::select! {
            biased;
            stopped = stop_signal() => stopped,
            served = serve(setting, http) => served,
        }
    });
    // A read of standard input cannot be cancelled, so the runtime is not waited for.
    runtime.shutdown_background();
    outcome
}

async fn serve(setting: Setting, http: Option<SocketAddr>) -> Result<()> {
    let Some(address) = http else { return serve_stdio(Server::start(setting)).await };
    let listener = Listener::bind(address, &setting.home).await?;
    let (address, file) = (listener.address, listener.token_file.display());
    note(format_args!("serving http://{address}/mcp and /metrics; the bearer token is in {file}"));
    listener.serve(Server::start(setting)).await
}

#[cfg(unix)]
async fn stop_signal() -> Result<()> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let mut hangup = signal(SignalKind::hangup())?;
    tokio::select! {
        _ = interrupt.recv() => Ok(()),
        _ = terminate.recv() => Ok(()),
        _ = hangup.recv() => Ok(()),
    }
}

#[cfg(not(unix))]
async fn stop_signal() -> Result<()> {
    Ok(tokio::signal::ctrl_c().await?)
}
