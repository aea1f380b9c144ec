//! Serves one client on standard input and output, until it leaves.
//!
//! Lines are relayed to and from rmcp, which by itself is silent on a line that is not JSON, quits on a
//! response that comes before the handshake, and keeps subscriptions for five seconds after the input ends.

use std::cell::Cell;
use std::io;
use std::time::Duration;

use anyhow::{Context, Result};
use rmcp::service::ServerInitializeError;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ErrorData, ServiceExt};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::Mutex;

use super::{LARGEST_MESSAGE, Server};

/// After the input ends, calls under way get this long to answer.
const DRAIN: Duration = Duration::from_secs(1);
const RELAY_BYTES: usize = 64 * 1024;

pub async fn serve_stdio(server: Server) -> Result<()> {
    let (input, output) = rmcp::transport::io::stdio_pipes();
    let relay = Relay { output: Mutex::new(output), greeted: Cell::new(false) };
    let (to_rmcp, rmcp_input) = tokio::io::duplex(RELAY_BYTES);
    let (rmcp_output, from_rmcp) = tokio::io::duplex(RELAY_BYTES);
    let closed = server.subscriptions.closed.clone();
    let serving = async {
        let running = match server
            .serve(AsyncRwTransport::new(rmcp_input, rmcp_output).with_max_line_length(LARGEST_MESSAGE))
            .await
        {
            Err(ServerInitializeError::ConnectionClosed(_)) => return Ok(()),
            started => started?,
        };
        relay.greeted.set(true);
        Ok(running.waiting().await.map(drop)?)
    };
    let listening = async {
        // A stream that fails means the same as one that ends: the other side has left.
        relay.inward(input, to_rmcp).await.ok();
        closed.cancel();
        tokio::time::sleep(DRAIN).await;
    };
    tokio::select! {
        (outcome, _) = async { tokio::join!(serving, relay.outward(from_rmcp)) } => outcome,
        () = listening => Ok(()),
    }
}

struct Relay<W> {
    output: Mutex<W>,
    greeted: Cell<bool>,
}

impl<W: AsyncWrite + Unpin> Relay<W> {
    async fn inward(&self, input: impl AsyncRead + Unpin, mut rmcp: impl AsyncWrite + Unpin) -> io::Result<()> {
        let (mut input, mut at_line_start) = (BufReader::new(input), true);
        loop {
            let mut line = Vec::new();
            if (&mut input).take(LARGEST_MESSAGE as u64).read_until(b'\n', &mut line).await? == 0 {
                return Ok(());
            }
            // An oversized line passes in pieces, for rmcp to refuse.
            let is_whole = std::mem::replace(&mut at_line_start, line.ends_with(b"\n")) && at_line_start;
            match (is_whole && !line.trim_ascii().is_empty()).then(|| parse(&line)) {
                Some(Err(cause)) => {
                    let error = ErrorData::parse_error(format!("{cause:#}; send one JSON-RPC message a line"), None);
                    self.say(format!("{}\n", json!({"jsonrpc": "2.0", "id": null, "error": error})).as_bytes()).await?;
                }
                Some(Ok(message)) if is_response(&message) && !self.greeted.get() => {}
                _ => rmcp.write_all(&line).await?,
            }
        }
    }

    async fn outward(&self, rmcp: impl AsyncRead + Unpin) -> io::Result<()> {
        let (mut rmcp, mut line) = (BufReader::new(rmcp), Vec::new());
        while rmcp.read_until(b'\n', &mut line).await? > 0 {
            self.say(&std::mem::take(&mut line)).await?;
        }
        Ok(())
    }

    async fn say(&self, line: &[u8]) -> io::Result<()> {
        let mut output = self.output.lock().await;
        output.write_all(line).await?;
        output.flush().await
    }
}

fn parse(line: &[u8]) -> Result<Value> {
    let text = str::from_utf8(line).context("the line is not UTF-8")?;
    serde_json::from_str(text.trim_start_matches('\u{feff}').trim_end()).context("the line is not JSON")
}

fn is_response(message: &Value) -> bool {
    message.get("result").or(message.get("error")).is_some()
}
