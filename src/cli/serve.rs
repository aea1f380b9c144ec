use anyhow::Result;
use tracing::level_filters::LevelFilter;

use crate::governor::Setting;
use crate::mcp::{Server, serve_stdio};

pub fn run(setting: Setting) -> Result<()> {
    let level = setting.environment.var("USAGE_GOVERNOR_LOG").and_then(|level| level.parse().ok());
    tracing_subscriber::fmt().with_writer(std::io::stderr).with_max_level(level.unwrap_or(LevelFilter::WARN)).init();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(async {
        tokio::select! {
            biased;
            stopped = stop_signal() => stopped,
            served = serve_stdio(Server::start(setting)) => served,
        }
    });
    // A read of standard input cannot be cancelled, so the runtime is not waited for.
    runtime.shutdown_background();
    outcome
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
