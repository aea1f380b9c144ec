//! Codex: the server in `config.toml`, and the hooks in `hooks.json`.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use toml_edit::{Array, DocumentMut, Item, Table, TableLike, Value};

use super::json::Json;
use super::{ClientFile, Edit, Program, SERVER, hooks};
use crate::config::Environment;
use crate::governor::{LAUNCHER_VARIABLE, Question};
use crate::model::Vendor;

const HOOKS_FILE: &str = "hooks.json";
const SERVERS: &str = "mcp_servers";
/// Codex hides these from a server unless they are listed, while its hooks see them.
const VARIABLES: [&str; 12] = [
    "CODEX_HOME",
    "CLAUDE_CONFIG_DIR",
    "GEMINI_CLI_HOME",
    "CLAUDE_USER_ID",
    "CLAUDE_AGENT_FAMILY",
    "USAGE_GOVERNOR_OFFLINE",
    LAUNCHER_VARIABLE,
    // The clients that a server starts must reach their vendors as the person's own do.
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "HTTPS_PROXY",
    "https_proxy",
    "NO_PROXY",
    "no_proxy",
];

pub fn files(environment: &Environment) -> Vec<ClientFile> {
    let home = environment.client_home(Vendor::Openai);
    let hooks_file = home.join(HOOKS_FILE);
    vec![
        ClientFile {
            path: home.join("config.toml"),
            holds: "server",
            add: add_server,
            remove: Box::new(move |text, program| remove_server(text, &trust_keys(&hooks_file, program))),
        },
        ClientFile {
            path: home.join(HOOKS_FILE),
            holds: "hooks",
            add: |text, program| Json::edit(text, |json| hooks::add(json, program, Vendor::Openai, 1)),
            remove: Box::new(|text, program| Json::edit(text, |json| hooks::remove(json, program))),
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

/// The keys under `hooks.state` at which Codex records its trust in the governor's hooks.
fn trust_keys(hooks_file: &Path, program: &Program) -> Vec<String> {
    let snake = |c: char| if c.is_uppercase() { format!("_{}", c.to_lowercase()) } else { c.into() };
    let mut keys = Vec::new();
    for (event, group, handler) in Json::read(hooks_file).iter().flat_map(|json| hooks::positions(json, program)) {
        let event: String = event.chars().map(snake).collect();
        for file in hooks_file.canonicalize().into_iter().chain([hooks_file.into()]) {
            keys.push(format!("{}:{}:{group}:{handler}", file.display(), event.trim_start_matches('_')));
        }
    }
    keys
}

/// Removes the item at `path`, and the tables above it that this leaves empty.
fn take(table: &mut dyn TableLike, path: &[&str]) -> Option<Item> {
    let (key, below) = path.split_first()?;
    if below.is_empty() {
        return table.remove(key);
    }
    let inner = table.get_mut(key)?;
    let taken = take(inner.as_table_like_mut()?, below)?;
    if inner.as_table_like()?.is_empty() && comment_above(inner).is_none() {
        table.remove(key);
    }
    Some(taken)
}

fn comment_above(item: &Item) -> Option<&str> {
    item.as_table()?.decor().prefix()?.as_str().filter(|text| text.contains('#'))
}

fn remove_server(text: &str, trust_keys: &[String]) -> Result<Edit> {
    let mut edit = Edit { text: text.into(), changes: Vec::new() };
    for path in trust_keys.iter().map(|key| vec!["hooks", "state", key]).chain([vec![SERVERS, SERVER]]) {
        let mut document = parse(&edit.text)?;
        let Some(removed) = take(document.as_table_mut(), &path) else { continue };
        // The parser counts a comment above the header as part of the table, but it is the person's.
        let (above, rest) = (comment_above(&removed), document.to_string());
        let place = above.and_then(|above| edit.text.find(above)).filter(|&at| rest.get(..at) == edit.text.get(..at));
        let (head, tail) = rest.split_at(place.unwrap_or(rest.len()));
        edit.text = [head, above.unwrap_or_default(), tail].concat();
        edit.changes.push(format!("- {}: removed", path.join(".")));
    }
    Ok(edit)
}
