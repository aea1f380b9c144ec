//! The MCP front: it parses a call, hands it to the governor, and presents the answer.

mod ask;
mod caller;
mod handler;
mod http;
mod metrics;
mod prompts;
mod resources;
mod schema;
mod stdio;
mod tools;

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::Result;
pub use http::Listener;
pub use stdio::serve_stdio;

use crate::governor::{Background, Governor, Setting};
use crate::model::SessionId;

/// The longest that a call waits for a new server's first scan.
const FIRST_SCAN_WAIT: Duration = Duration::from_millis(300);

/// A call is a few hundred bytes.
const LARGEST_MESSAGE: usize = 1 << 20;

/// One connection's server.
#[derive(Clone)]
pub struct Server {
    core: Arc<Core>,
    subscriptions: Arc<resources::Subscriptions>,
}

/// What the connections of one process share.
struct Core {
    setting: Setting,
    /// Stands for the session of a client that names none.
    own_session: SessionId,
    background: Mutex<Option<Background>>,
    /// Opened on first use, so that a broken store is an error in each answer and not the end of the server.
    governor: Mutex<Option<Governor>>,
}

impl Server {
    pub fn start(setting: Setting) -> Server {
        let background = Background::start(setting.clone());
        Server::new(setting, Some(background))
    }

    pub fn new(setting: Setting, background: Option<Background>) -> Server {
        let own_session = format!("server-{}", uuid::Uuid::new_v4()).as_str().into();
        let background = Mutex::new(background);
        Server {
            core: Arc::new(Core { setting, own_session, background, governor: Mutex::default() }),
            subscriptions: Arc::default(),
        }
    }

    /// The same server, with subscriptions of its own.
    fn for_another_connection(&self) -> Server {
        Server { core: self.core.clone(), subscriptions: Arc::default() }
    }

    /// Runs `work` off the protocol's thread, since it may wait for another process's transaction.
    async fn ask<T: Send + 'static>(&self, work: impl FnOnce(&Governor) -> Result<T> + Send + 'static) -> Result<T> {
        let core = self.core.clone();
        tokio::task::spawn_blocking(move || {
            let mut slot = core.governor.lock().unwrap_or_else(PoisonError::into_inner);
            let governor = match &mut *slot {
                Some(governor) => governor,
                None => slot.insert(Governor::open(core.setting.clone())?),
            };
            if let Some(background) = core.background.lock().unwrap_or_else(PoisonError::into_inner).take() {
                background.await_first_scan(FIRST_SCAN_WAIT);
            }
            work(governor)
        })
        .await?
    }
}
