//! Puts the governor into the clients' settings, and takes it out again.

mod claude;
mod codex;
mod disk;
pub mod doctor;
mod gemini;
mod hooks;
mod json;
mod plan;
mod program;

use std::path::PathBuf;

use anyhow::Result;
use json::Json;
pub use plan::Plan;
pub use program::Program;

use crate::config::{Environment, Home};
use crate::model::Vendor;

/// The name under which each client knows the server.
const SERVER: &str = "usage-governor";

/// A file's new text, and a line for each change. The lines quote nothing that was in the file, so no secret.
struct Edit {
    text: String,
    changes: Vec<String>,
}

type Removal = dyn Fn(&str, &Program) -> Result<Edit>;

/// One settings file of a client.
pub struct ClientFile {
    pub path: PathBuf,
    /// What the governor keeps in it.
    pub holds: &'static str,
    add: fn(&str, &Program) -> Result<Edit>,
    remove: Box<Removal>,
}

pub struct Installed {
    pub vendor: Vendor,
    pub files: Vec<ClientFile>,
}

/// The clients that have a folder, or a command on `PATH`.
pub fn installed(environment: &Environment) -> Vec<Installed> {
    let clients = [
        Installed { vendor: Vendor::Anthropic, files: claude::files(environment) },
        Installed { vendor: Vendor::Openai, files: codex::files(environment) },
        Installed { vendor: Vendor::Google, files: gemini::files(environment) },
    ];
    let is_here = |&Installed { vendor, .. }: &Installed| {
        environment.client_home(vendor).is_dir() || environment.program(vendor.client()).is_some()
    };
    clients.into_iter().filter(is_here).collect()
}

/// Sets keys under `budgets` in the user's own file.
pub fn plan_ceilings(home: &Home, values: &[(&str, u64)]) -> Result<Plan> {
    let set = |json: &mut Json| values.iter().try_for_each(|&(key, value)| json.set(&["budgets", key], value));
    Plan::new(&home.config_file(), |text| Json::edit(text, set))
}

pub const NO_CLIENT: &str = "found none of Claude Code, Codex and Gemini CLI";
pub const TRUST_STEP: &str = "start `codex`, type /hooks and trust the usage-governor hooks";
