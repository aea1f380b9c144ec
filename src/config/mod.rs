//! Settings: where they live, what they may say, and how a file that a person typed is read.

mod file;
mod places;
mod project;
mod settings;

pub use file::{Loaded, Watched};
pub use places::{Environment, Home, LogRoot};
pub use project::ProjectFiles;
pub use settings::*;
