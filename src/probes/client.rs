//! One short talk with an agent client, in JSON lines, that leaves no process behind.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use process_wrap::tokio::{ChildWrapper, CommandWrap, KillOnDrop};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Take};
use tokio::process::{ChildStdin, ChildStdout, Command};
use tokio::time::timeout;

use super::{Context, MOST_BYTES, TIME_LIMIT};
use crate::model::{Failure, Vendor};

/// For a client to save its state, which may be a renewed login, once its input has closed.
const GRACE: Duration = Duration::from_secs(2);

pub struct Talk {
    input: ChildStdin,
    output: BufReader<Take<ChildStdout>>,
}

impl Talk {
    pub async fn send(&mut self, message: Value) {
        // A client that has gone shows in the next read.
        self.input.write_all(format!("{message}\n").as_bytes()).await.ok();
    }

    /// The next message that is `wanted`. Notifications and banners are passed over.
    pub async fn receive(&mut self, wanted: impl Fn(&Value) -> bool) -> Result<Value, Failure> {
        loop {
            let mut line = Vec::new();
            if self.output.read_until(b'\n', &mut line).await.unwrap_or(0) == 0 {
                // A client that does not know an option or a command ends without a reply.
                return Err(if self.output.get_ref().limit() == 0 { Failure::TooLarge } else { Failure::ClientTooOld });
            }
            if let Some(message) = serde_json::from_slice(&line).ok().filter(&wanted) {
                return Ok(message);
            }
        }
    }
}

pub async fn talk<T>(
    vendor: Vendor,
    args: &[&str],
    context: &Context<'_>,
    script: impl AsyncFnOnce(&mut Talk) -> Result<T, Failure>,
) -> Result<T, Failure> {
    let mut family = Family::start(command(vendor, args, context)?).map_err(|_| Failure::ClientTooOld)?;
    let (input, output) = family.client.stdin().take().zip(family.client.stdout().take()).ok_or(Failure::NoReply)?;
    let mut talk = Talk { input, output: BufReader::new(output.take(MOST_BYTES as u64)) };
    let answer = timeout(TIME_LIMIT, script(&mut talk)).await.unwrap_or(Err(Failure::NoReply));
    drop(talk.input);
    timeout(GRACE, family.client.wait()).await.ok();
    timeout(GRACE, family.end()).await.ok();
    answer
}

fn command(vendor: Vendor, args: &[&str], context: &Context) -> Result<Command, Failure> {
    let variables = &context.environment.variables;
    let mut command = Command::new(context.environment.program(vendor.client()).ok_or(Failure::ClientMissing)?);
    command.args(args).current_dir(context.cwd).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    // Some versions of Claude Code refuse to start inside one of their own sessions.
    command.env_clear().envs(variables).env_remove("CLAUDECODE");
    if let Some(home) = &context.moved_home {
        command.env(if vendor == Vendor::Openai { "CODEX_HOME" } else { "CLAUDE_CONFIG_DIR" }, home);
    }
    Ok(command)
}

/// A client and whatever it starts. All of them end with this process, however it ends.
struct Family {
    client: Box<dyn ChildWrapper>,
    /// Leads the process group, and kills it on a line of input or soon after the input closes.
    #[cfg(unix)]
    warden: tokio::process::Child,
}

#[cfg(unix)]
impl Family {
    fn start(mut client: Command) -> io::Result<Family> {
        let mut warden = Command::new("/bin/sh");
        warden.args(["-c", &format!("read line || sleep {}; kill -s KILL 0", GRACE.as_secs())]).env_clear();
        let warden =
            warden.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).spawn()?;
        client.process_group(warden.id().ok_or(io::ErrorKind::NotFound)? as i32);
        Ok(Family { client: CommandWrap::from(client).wrap(KillOnDrop).spawn()?, warden })
    }

    async fn end(mut self) -> io::Result<()> {
        self.warden.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?.write_all(b"\n").await?;
        self.warden.wait().await?;
        self.client.wait().await.map(drop)
    }
}

#[cfg(windows)]
impl Family {
    fn start(client: Command) -> io::Result<Family> {
        Ok(Family { client: CommandWrap::from(client).wrap(KillOnDrop).wrap(process_wrap::tokio::JobObject).spawn()? })
    }

    async fn end(mut self) -> io::Result<()> {
        self.client.start_kill()?;
        self.client.wait().await.map(drop)
    }
}
