//! Edits JSON in place, keeping its comments and layout, and notes each change.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};
use serde_json::Value;

use super::{Edit, Program, SERVER, disk};
use crate::config::LENIENT;

pub struct Json {
    document: CstRootNode,
    root: CstObject,
    changes: Vec<String>,
}

impl Json {
    pub fn parse(text: &str) -> Result<Json> {
        let document = CstRootNode::parse(text, &LENIENT).context("it is not valid JSON")?;
        let root = document.object_value_or_create().context("it must hold one JSON object")?;
        Ok(Json { document, root, changes: Vec::new() })
    }

    /// `None` if the file is missing or cannot be understood.
    pub fn read(path: &Path) -> Option<Json> {
        Json::parse(disk::read(path).ok()??.trim_start_matches('\u{feff}')).ok()
    }

    pub fn edit(text: &str, change: impl FnOnce(&mut Json) -> Result<()>) -> Result<Edit> {
        let mut json = Json::parse(text)?;
        change(&mut json)?;
        let text = if json.changes.is_empty() { text.into() } else { json.document.to_string() };
        Ok(Edit { text, changes: json.changes })
    }

    pub fn note(&mut self, sign: char, path: &[&str], what: impl std::fmt::Display) {
        self.changes.push(format!("{sign} {}: {what}", path.join(".")));
    }

    pub fn property(&self, path: &[&str]) -> Option<CstObjectProp> {
        let (key, parents) = path.split_last()?;
        parents.iter().try_fold(self.root.clone(), |object, key| object.object_value(key))?.get(key)
    }

    pub fn get(&self, path: &[&str]) -> Value {
        self.property(path).and_then(|property| property.value()?.to_serde_value()).unwrap_or_default()
    }

    pub fn elements(&self, path: &[&str]) -> Vec<CstNode> {
        self.property(path).and_then(|property| property.array_value()).as_ref().map_or(Vec::new(), CstArray::elements)
    }

    /// The property at `path`, which starts as `blank` if it is missing.
    fn reach(&self, path: &[&str], blank: CstInputValue) -> Result<CstObjectProp> {
        let (key, parents) = path.split_last().context("no key was named")?;
        let object = match parents {
            [] => Some(self.root.clone()),
            _ => self.reach(parents, CstInputValue::Object(Vec::new()))?.object_value(),
        };
        let object = object.with_context(|| format!("`{}` must be an object", parents.join(".")))?;
        // A client would read the last, and the edit would go to the first.
        let copies = object.properties().iter().filter(|other| other.decoded_name().as_deref() == Some(key)).count();
        ensure!(copies < 2, "the key `{}` stands twice", path.join("."));
        Ok(object.get(key).unwrap_or_else(|| object.append(key, blank)))
    }

    pub fn set(&mut self, path: &[&str], value: impl Into<Value>) -> Result<()> {
        let value = value.into();
        self.set_shown_as(path, &value, &value.to_string())
    }

    pub fn set_shown_as(&mut self, path: &[&str], value: &Value, shown: &str) -> Result<()> {
        let old = self.get(path);
        let property = self.reach(path, input(value))?;
        if old != *value {
            property.set_value(input(value));
            self.note(if old.is_null() { '+' } else { '~' }, path, shown);
        }
        Ok(())
    }

    pub fn push(&mut self, path: &[&str], value: &Value) -> Result<()> {
        let list = self.reach(path, CstInputValue::Array(Vec::new()))?.array_value();
        list.with_context(|| format!("`{}` must be a list", path.join(".")))?.append(input(value));
        self.note('+', path, value);
        Ok(())
    }

    pub fn remove(&mut self, path: &[&str]) {
        if let Some(property) = self.property(path) {
            property.remove();
            self.note('-', path, "removed");
            self.prune(&path[..path.len() - 1]);
        }
    }

    /// Drops the lists and objects along `path` that a removal has left with nothing in them, not even a comment.
    pub fn prune(&self, path: &[&str]) {
        let is_blank =
            |node: CstNode| ["{}", "[]"].contains(&&*node.to_string().split_whitespace().collect::<String>());
        for depth in (1..=path.len()).rev() {
            if let Some(property) = self.property(&path[..depth]).filter(|found| found.value().is_some_and(is_blank)) {
                property.remove();
            }
        }
    }

    /// Key by key, so that what the person added to the entry stays.
    pub fn add_server(&mut self, program: &Program) -> Result<()> {
        self.set(&["mcpServers", SERVER, "command"], program.binary())?;
        self.set(&["mcpServers", SERVER, "args"], program.server_args())
    }

    pub fn remove_server(&mut self) -> Result<()> {
        self.remove(&["mcpServers", SERVER]);
        Ok(())
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.into(),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(map) => CstInputValue::Object(map.iter().map(|(key, item)| (key.clone(), input(item))).collect()),
    }
}
