use std::fmt;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Vendor {
    Anthropic,
    Openai,
    Google,
    Xai,
}

impl Vendor {
    pub const ALL: [Vendor; 4] = [Vendor::Anthropic, Vendor::Openai, Vendor::Google, Vendor::Xai];

    pub fn all_or(only: Option<Vendor>) -> impl Iterator<Item = Vendor> {
        Vendor::ALL.into_iter().filter(move |vendor| only.is_none_or(|only| only == *vendor))
    }

    pub fn name(self) -> &'static str {
        ["anthropic", "openai", "google", "xai"][self as usize]
    }

    /// The name of the vendor's coding agent, which is also its command.
    pub fn client(self) -> &'static str {
        ["claude", "codex", "gemini", "grok"][self as usize]
    }

    pub fn of_model(model: &str) -> Option<Vendor> {
        let model = model.to_ascii_lowercase();
        let is_gpt = model.contains("gpt").then_some(Vendor::Openai);
        Vendor::ALL.into_iter().find(|vendor| model.contains(vendor.client())).or(is_gpt)
    }
}

impl fmt::Display for Vendor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Vendor {
    type Err = String;
    fn from_str(text: &str) -> Result<Vendor, String> {
        let named = |name: &str| text.trim().eq_ignore_ascii_case(name);
        let found = Vendor::ALL.into_iter().find(|vendor| named(vendor.name()) || named(vendor.client()));
        found
            .ok_or_else(|| format!("unknown vendor {:?}; use anthropic, openai, google or xai", super::clean(text, 40)))
    }
}

// No `enum`: a client that validates arguments would refuse the aliases.
super::as_json_string!(Vendor, { "type": "string" });
