//! What the vendors say when asked. A probe gives observations or a [`Failure`], and never keeps a reply's text.

pub mod anthropic;
mod claude;
mod client;
pub mod codex;
pub mod feeds;
mod oauth;
pub mod statusline;

use std::path::{Path, PathBuf};
use std::time::Duration;

pub use codex::CodexHook;
use serde::{Deserialize, Serialize};

use crate::config::Environment;
use crate::model::*;

pub const OAUTH_URL: &str = "https://api.anthropic.com/api/oauth/usage";
const TIME_LIMIT: Duration = Duration::from_secs(10);
const MOST_BYTES: usize = 1 << 20;

pub type Answer = Result<Vec<Observation>, Failure>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Probe {
    ClaudeGetUsage,
    OauthUsage,
    CodexAppServer,
}

display_as_json!(Probe);

/// Where and when a probe runs.
pub struct Context<'a> {
    pub environment: &'a Environment,
    /// The client's folder, where it is not the usual one.
    pub moved_home: Option<PathBuf>,
    /// A folder with no project's settings in it.
    pub cwd: &'a Path,
    pub oauth_url: &'a str,
    pub now: Time,
}

impl Probe {
    pub const ALL: [Probe; 3] = [Probe::ClaudeGetUsage, Probe::OauthUsage, Probe::CodexAppServer];

    pub fn vendor(self) -> Vendor {
        if self == Probe::CodexAppServer { Vendor::Openai } else { Vendor::Anthropic }
    }

    /// Blocks until there is an answer or the time is up. An answer has at least one observation.
    pub fn ask(self, context: &Context) -> std::io::Result<Answer> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let answer = match self {
            Probe::ClaudeGetUsage => runtime.block_on(claude::ask(context)),
            Probe::OauthUsage => runtime.block_on(oauth::ask(context)),
            Probe::CodexAppServer => runtime.block_on(codex::ask(context)),
        };
        // A name lookup that hangs cannot be cancelled.
        runtime.shutdown_background();
        Ok(answer.and_then(|found| if found.is_empty() { Err(Failure::NoQuota) } else { Ok(found) }))
    }

    /// The cause of a failure, and its fix.
    pub fn explain(self, failure: Failure) -> String {
        let client = self.vendor().client();
        match (failure, self) {
            (Failure::ClientMissing, _) => format!("`{client}` is not on the governor's PATH; add its folder"),
            (Failure::ClientTooOld, _) => format!("`{client}` did not take the request; check that it runs, and update it"),
            (Failure::LoggedOut, Probe::OauthUsage) => {
                "Claude Code's .credentials.json holds no login; log in, or turn off resetFeed.oauthProbe".into()
            }
            (Failure::LoggedOut, _) => format!("`{client}` is not logged in to a subscription; log in, or set a budget"),
            (Failure::NoQuota, Probe::ClaudeGetUsage) => {
                "`claude` gave no figures; see whether its /usage does, and unset CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"
                    .into()
            }
            (Failure::NoQuota, _) => "the vendor reports no window; set a budget in config.json".into(),
            (Failure::NoReply, _) => format!("there was no reply in 10 seconds; check the network and that `{client}` starts"),
            (Failure::Unauthorized, _) => format!("the login has expired; start `{client}` to renew it"),
            (Failure::Forbidden, _) => format!("the login may not read usage; log in to `{client}` again"),
            (Failure::RateLimited, _) => "the vendor refuses such requests for now; it is asked again later".into(),
            (Failure::Cached, _) => format!("`{client}` repeated its last reading; it is asked again later"),
            (Failure::Undated, _) => "`claude` did not date its reading in .claude.json; update it".into(),
            (Failure::ClockSkew, _) => "this machine's clock is over 5 minutes off; set it".into(),
            (Failure::Unreachable | Failure::AddressRefused, _) => "the vendor cannot be reached; check the network".into(),
            (Failure::BadReply | Failure::TooLarge, _) => {
                format!("the reply is not in a known form; update `{client}` and usage-governor")
            }
        }
    }
}

pub fn codex_hooks(context: &Context) -> std::io::Result<Result<Vec<CodexHook>, Failure>> {
    Ok(tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(codex::hooks(context)))
}

fn parse<'a, T: Deserialize<'a>>(value: &'a serde_json::Value) -> Result<T, Failure> {
    T::deserialize(value).map_err(|_| Failure::BadReply)
}

fn failure_of_status(status: u16) -> Failure {
    match status {
        401 => Failure::Unauthorized,
        403 => Failure::Forbidden,
        429 => Failure::RateLimited,
        500.. => Failure::Unreachable,
        _ => Failure::BadReply,
    }
}

/// The HTTP status that a client's error message names. What follows a `;` or `{` is the vendor's body.
fn failure_in_message(message: &str) -> Option<Failure> {
    let mut words = message.split([';', '{']).next()?.split_whitespace();
    words.find_map(|word| word.parse().ok().filter(|status| (400..600).contains(status))).map(failure_of_status)
}
