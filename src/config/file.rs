//! Reads a settings file as people save it, and names what is wrong with it.

use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result, anyhow, bail, ensure};
use jsonc_parser::ParseOptions;
use jsonc_parser::ast::Value as Syntax;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::model::clean;

const LARGEST_FILE: u64 = 1 << 20;

/// Comments and trailing commas are fine. A missing comma is not: it would let `2 5` or `{"a": 1 "b": 2}` pass.
pub const LENIENT: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

#[derive(Debug, Default)]
pub struct Loaded<T> {
    pub settings: T,
    /// Keys that mean nothing to the governor and resemble none that does.
    pub foreign_keys: Vec<String>,
}

/// A settings file that is read again when it changes. A missing file gives the defaults.
#[derive(Debug)]
pub struct Watched<T> {
    path: PathBuf,
    cached: Option<(Stamp, Arc<Loaded<T>>)>,
}

type Stamp = Option<(SystemTime, u64)>;

impl<T: DeserializeOwned + Default + JsonSchema> Watched<T> {
    pub fn new(path: PathBuf) -> Self {
        Watched { path, cached: None }
    }

    pub fn current(&mut self) -> Result<Arc<Loaded<T>>> {
        let stamp = self.path.metadata().and_then(|meta| Ok((meta.modified()?, meta.len()))).ok();
        match &self.cached {
            Some((seen, loaded)) if *seen == stamp => Ok(loaded.clone()),
            _ => {
                let loaded = Arc::new(load(&self.path)?);
                self.cached = Some((stamp, loaded.clone()));
                Ok(loaded)
            }
        }
    }
}

pub fn load<T: DeserializeOwned + Default + JsonSchema>(path: &Path) -> Result<Loaded<T>> {
    let parsed = read_text(path).and_then(|text| parse(&text.unwrap_or_default()));
    parsed.map_err(|error| anyhow!("{}: {}", path.display(), clean(&format!("{error:#}"), 400)))
}

/// Whether a file that cannot be parsed still seems to ask for `strict`.
pub fn says_strict(path: &Path) -> bool {
    let text = read_text(path).ok().flatten().unwrap_or_default();
    let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
    code.flat_map(str::split_whitespace).collect::<String>().contains(r#""strict":true"#)
}

pub fn read_text(path: &Path) -> Result<Option<String>> {
    let found = match path.metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => return Ok(None),
        found => found.context("cannot be opened")?,
    };
    // Opening a pipe would wait for ever.
    ensure!(found.is_file(), "is not a plain file");
    ensure!(found.len() <= LARGEST_FILE, "is over 1 MiB; settings should be far smaller");
    let file = std::fs::File::open(path).context("cannot be opened")?;
    let mut text = String::new();
    let mut decoded = encoding_rs_io::DecodeReaderBytesBuilder::new().strip_bom(true).build(file.take(LARGEST_FILE));
    decoded.read_to_string(&mut text).context("cannot be read as text; save it as UTF-8")?;
    Ok(Some(text))
}

fn parse<T: DeserializeOwned + Default + JsonSchema>(text: &str) -> Result<Loaded<T>> {
    let tree = jsonc_parser::parse_to_ast(text, &Default::default(), &LENIENT).context("is not valid JSON")?;
    let Some(syntax) = tree.value else { return Ok(Loaded::default()) };
    ensure!(syntax.as_object().is_some(), "must hold one JSON object, {{ ... }}");
    refuse_repeated_keys(&syntax)?;

    let mut unknown = Vec::new();
    let mut note = |path: serde_ignored::Path| unknown.push(path.to_string().replace(".?", ""));
    let settings = serde_path_to_error::deserialize(serde_ignored::Deserializer::new(Value::from(syntax), &mut note));
    unknown.retain(|key| key != "$schema");
    // A typo is refused, because ignoring it would drop a limit without a word.
    if let Some((key, meant)) = unknown.iter().find_map(|key| Some((key, intended_key::<T>(key)?))) {
        bail!("unknown key `{key}`; did you mean `{meant}`?");
    }
    let settings = settings.map_err(|error| match error.path().to_string() {
        // The usual message would quote the value, and with it a password.
        path if path.starts_with("audit") => {
            anyhow!(r#"`{path}`: wrong type; write "audit": {{"db": {{"connectionString": "..."}}}}, with text for each value"#)
        }
        path => anyhow!("`{path}`: {}", error.inner()),
    })?;
    Ok(Loaded { settings, foreign_keys: unknown })
}

fn refuse_repeated_keys(syntax: &Syntax) -> Result<()> {
    let mut seen = std::collections::HashSet::new();
    for property in syntax.as_object().into_iter().flat_map(|object| &object.properties) {
        let key = property.name.as_str();
        ensure!(seen.insert(key), "the key `{key}` stands twice; keep one");
        refuse_repeated_keys(&property.value)?;
    }
    Ok(())
}

/// The setting that an unknown key most likely stands for: a near spelling beside it, or a setting of that name
/// that belongs at another level.
fn intended_key<T: JsonSchema>(unknown: &str) -> Option<String> {
    let plain = |key: &str| key.replace(['_', '-', ' '], "").to_lowercase();
    let depth = |path: &str| path.matches('.').count();
    let name = |path: &str| plain(path.rsplit('.').next().unwrap_or(path));
    let similarity = |known: &String| {
        let score = strsim::normalized_damerau_levenshtein(&name(known), &name(unknown));
        let is_prefix = name(unknown).len() >= 10 && name(known).starts_with(&name(unknown));
        let comparable = depth(known) == depth(unknown) || name(known).len() >= 12;
        (comparable && (score >= 0.75 || is_prefix)).then_some((score * 100.0) as u32)
    };
    let keys = keys_of::<T>().into_iter().map(|(key, _)| key);
    keys.filter_map(|known| Some((similarity(&known)?, known))).max().map(|(_, known)| known)
}

/// Every dotted key of a settings type, with its schema. `<name>` stands for a map's key.
pub fn keys_of<T: JsonSchema>() -> Vec<(String, Value)> {
    fn walk(prefix: &str, schema: &Value, keys: &mut Vec<(String, Value)>) {
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            keys.push((format!("{prefix}{name}"), property.clone()));
            walk(&format!("{prefix}{name}."), property, keys);
        }
        if schema["additionalProperties"].is_object() {
            walk(&format!("{prefix}<name>."), &schema["additionalProperties"], keys);
        }
    }
    let mut keys = Vec::new();
    walk("", schema::<T>().as_value(), &mut keys);
    keys
}

/// In the draft that most editors know.
pub fn schema<T: JsonSchema>() -> schemars::Schema {
    let settings = schemars::generate::SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<T>()
}
