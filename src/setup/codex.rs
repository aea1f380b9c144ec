//! Codex: the server in `config.toml`, and the hooks in `hooks.json`.

use anyhow::{Context, Result, anyhow};
use toml_edit::{Array, DocumentMut, Item, Table, TableLike, Value};

use super::json::Json;
use super::{ClientFile, Edit, Program, SERVER, hooks};
use crate::config::Environment;
use crate::governor::{LAUNCHER_VARIABLE, Question};
use crate::model::Vendor;

const SERVERS: &str = "mcp_servers";
/// Codex hides these from a server unless they are listed, while its hooks see them.
const VARIABLES: [&str; 7] = [
    "CODEX_HOME",
    "CLAUDE_CONFIG_DIR",
    "GEMINI_CLI_HOME",
    "CLAUDE_USER_ID",
    "CLAUDE_AGENT_FAMILY",
    "USAGE_GOVERNOR_OFFLINE",
    LAUNCHER_VARIABLE,
];

pub fn files(environment: &Environment) -> Vec<ClientFile> {
    let home = environment.client_home(Vendor::Openai);
    vec![
        ClientFile { path: home.join("config.toml"), holds: "server", add: add_server, remove: remove_server },
        ClientFile {
            path: home.join("hooks.json"),
            holds: "hooks",
            add: |text, program| Json::edit(text, |json| hooks::add(json, program, Vendor::Openai, 1)),
            remove: |text, program| Json::edit(text, |json| hooks::remove(json, program)),
        },
    ]
}

fn parse(text: &str) -> Result<DocumentMut> {
    // The parser's full message quotes the line, which may hold a key.
    text.parse().map_err(|error: toml_edit::TomlError| {
        let before = text.bytes().take(error.span().map_or(0, |span| span.start));
        anyhow!(
            "it is not valid TOML: {} on line {}",
            error.message(),
            before.filter(|&byte| byte == b'\n').count() + 1
        )
    })
}

fn table<'a>(parent: &'a mut dyn TableLike, key: &str) -> Result<&'a mut dyn TableLike> {
    if !parent.contains_key(key) {
        let mut blank = Table::new();
        blank.set_implicit(true);
        parent.insert(key, Item::Table(blank));
    }
    parent.get_mut(key).and_then(Item::as_table_like_mut).with_context(|| format!("`{key}` must be a table"))
}

fn add_server(text: &str, program: &Program) -> Result<Edit> {
    let mut document = parse(text)?;
    let server = table(table(document.as_table_mut(), SERVERS)?, SERVER)?;
    let list = |key| server.get(key).and_then(Item::as_array).cloned().unwrap_or_default();
    let mut wanted: Vec<(&str, Value)> = Vec::new();
    if server.get("command").and_then(Item::as_str) != Some(program.binary()) {
        wanted.push(("command", program.binary().into()));
    }
    if !list("args").iter().map(Value::as_str).eq(program.server_args().map(Some)) {
        wanted.push(("args", Value::from_iter(program.server_args())));
    }
    let listed = list("env_vars");
    let missing =
        Array::from_iter(VARIABLES.into_iter().filter(|name| !listed.iter().any(|v| v.as_str() == Some(name))));
    // The tools that loosen ask the person themselves, so a call must outlast the question.
    let patience = Question::OPEN_FOR.std().as_secs() as i64 + 60;
    let defaults = [("default_tools_approval_mode", "approve".into()), ("tool_timeout_sec", patience.into())];
    wanted.extend(defaults.into_iter().filter(|(key, _)| !server.contains_key(key)));

    let mut changes = Vec::new();
    for (key, value) in wanted {
        changes.push(format!("{} {SERVERS}.{SERVER}.{key}: {value}", if server.contains_key(key) { '~' } else { '+' }));
        *server.entry(key).or_insert(Item::None) = value.into();
    }
    if !missing.is_empty() {
        changes.push(format!("+ {SERVERS}.{SERVER}.env_vars: {missing}"));
        let listed = server.entry("env_vars").or_insert(Array::new().into());
        listed.as_array_mut().context("`env_vars` must be a list")?.extend(missing);
    }
    Ok(Edit { text: document.to_string(), changes })
}

fn remove_server(text: &str, _: &Program) -> Result<Edit> {
    let mut document = parse(text)?;
    let servers = document.get_mut(SERVERS).and_then(Item::as_table_like_mut);
    let Some(removed) = servers.and_then(|servers| servers.remove(SERVER)) else {
        return Ok(Edit { text: text.into(), changes: Vec::new() });
    };
    // The parser counts a comment above the header as part of the table, but it is the person's.
    let above = removed.as_table().and_then(|table| table.decor().prefix()?.as_str()).filter(|text| text.contains('#'));
    let rest = document.to_string();
    let place = above.and_then(|above| text.find(above)).filter(|&at| rest.get(..at) == text.get(..at));
    let (head, tail) = rest.split_at(place.unwrap_or(rest.len()));
    let text = [head, above.unwrap_or_default(), tail].concat();
    Ok(Edit { text, changes: vec![format!("- {SERVERS}.{SERVER}: removed")] })
}
