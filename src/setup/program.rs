//! How a client is to call this binary, and how such a call is known again.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::SERVER;
use crate::config::{Environment, Home};
use crate::model::Vendor;

/// Both paths are absolute, so that the server and the hooks share one home whatever their environment.
pub struct Program {
    binary: String,
    home: String,
    windows: bool,
}

impl Program {
    pub fn running(home: &Home, environment: &Environment) -> Result<Program> {
        let own = std::env::current_exe().context("cannot find this program's own path")?;
        // A package manager's link outlives an upgrade, and its target does not.
        let link = environment.program(SERVER).filter(|link| link.canonicalize().ok() == own.canonicalize().ok());
        let text = |path: PathBuf| {
            let text = std::path::absolute(&path)?.to_str().map(str::to_owned);
            text.with_context(|| format!("{} is not Unicode, so no settings file can name it; move it", path.display()))
        };
        Ok(Program { binary: text(link.unwrap_or(own))?, home: text(home.path().into())?, windows: cfg!(windows) })
    }

    pub(super) fn binary(&self) -> &str {
        &self.binary
    }

    pub(super) fn server_args(&self) -> [&str; 3] {
        ["--home", &self.home, "serve"]
    }

    /// A line for the client's shell. On Windows that is Git Bash for Claude Code, and PowerShell for the others.
    pub(super) fn command(&self, client: Vendor, args: &[&str]) -> Result<String> {
        let portable = |path: &str| if self.windows { path.replace('\\', "/") } else { path.into() };
        let (binary, home) = (portable(&self.binary), portable(&self.home));
        let words = [&[&binary, "--home", &home], args].concat();
        if !self.windows || client == Vendor::Anthropic {
            return Ok(shlex::try_join(words)?);
        }
        let line = words.into_iter().map(powershell_word).collect::<Vec<_>>().join(" ");
        // Without `&`, a quoted path is only a string.
        Ok(if line.starts_with('\'') { format!("& {line}") } else { line })
    }

    /// Gemini CLI takes the shell's failure to find a binary for a refusal, of every prompt and tool.
    pub(super) fn hook_command(&self, client: Vendor) -> Result<String> {
        let never_fails = match (client, self.windows) {
            (Vendor::Google, false) => " || true",
            (Vendor::Google, true) => " ; exit 0",
            _ => "",
        };
        Ok(self.command(client, &["hook", client.client()])? + never_fails)
    }

    /// The words after `subcommand`, if the line calls it on a governor, wherever that binary is.
    pub fn arguments_in(&self, line: &str, subcommand: &str) -> Option<Vec<String>> {
        let mut words = shlex::split(line.trim_start_matches("& "))?.into_iter();
        let binary = words.next()?;
        let name = Path::new(&binary).file_stem()?;
        if name != SERVER && Some(name) != Path::new(&self.binary).file_stem() {
            return None;
        }
        words.find(|word| word == subcommand)?;
        Some(words.collect())
    }
}

fn powershell_word(word: &str) -> String {
    if word.chars().all(|letter| letter.is_ascii_alphanumeric() || "/:._-".contains(letter)) {
        return word.into();
    }
    let doubled =
        ['\'', '‘', '’', '‚', '‛'].iter().fold(word.to_owned(), |word, &q| word.replace(q, &format!("{q}{q}")));
    format!("'{doubled}'")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_paths_are_quoted_for_each_clients_shell() {
        for (folder, client, expected) in [
            (r"C:\bin", Vendor::Openai, "C:/bin/usage-governor.exe --home C:/bin hook"),
            (r"C:\a b", Vendor::Anthropic, "'C:/a b/usage-governor.exe' --home 'C:/a b' hook"),
            (r"C:\it's $x", Vendor::Google, "& 'C:/it''s $x/usage-governor.exe' --home 'C:/it''s $x' hook"),
        ] {
            let program =
                Program { binary: format!(r"{folder}\usage-governor.exe"), home: folder.into(), windows: true };
            assert_eq!(program.command(client, &["hook"]).unwrap(), expected);
            assert_eq!(program.arguments_in(expected, "hook"), Some(Vec::new()));
        }
    }
}
