//! Serves one client on standard input and output, until it leaves.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use anyhow::Result;
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use tokio::io::{AsyncRead, ReadBuf};
use tokio_util::sync::CancellationToken;

use super::Server;

/// After the input ends, calls under way get this long to answer.
const DRAIN: Duration = Duration::from_secs(1);

pub async fn serve_stdio(server: Server) -> Result<()> {
    let (input, output) = rmcp::transport::io::stdio_pipes();
    let closed = server.subscriptions.closed.clone();
    let serving = async {
        match server.serve((NoticeEnd { input, closed: closed.clone() }, output)).await {
            Ok(running) => Ok(running.waiting().await.map(drop)?),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(error.into()),
        }
    };
    tokio::select! {
        outcome = serving => outcome,
        () = async { closed.cancelled().await; tokio::time::sleep(DRAIN).await } => Ok(()),
    }
}

/// Left to itself, rmcp keeps open subscriptions for five seconds after the input ends.
struct NoticeEnd<R> {
    input: R,
    closed: CancellationToken,
}

impl<R: AsyncRead + Unpin> AsyncRead for NoticeEnd<R> {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let room = buffer.remaining();
        let read = Pin::new(&mut self.input).poll_read(cx, buffer);
        if read.is_ready() && room > 0 && buffer.remaining() == room {
            self.closed.cancel();
        }
        read
    }
}
