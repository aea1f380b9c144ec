//! Settings: where they live, what they may say, and how a file that a person typed is read.

mod audit;
mod budgets;
mod file;
mod places;
mod project;
mod settings;

pub use audit::{Audit, Database};
pub use budgets::{Budgets, Ceilings};
pub use file::{LENIENT, Loaded, Watched, keys_of, load, says_strict, schema};
pub use places::{Environment, Home, LogRoot};
pub use project::{PROJECT_FILE, Project, ProjectFiles};
pub use settings::*;
