//! Prompts, which clients offer as slash commands. Each starts with `governor`, so that a blocked person gets through.

use rmcp::ErrorData;
use rmcp::model::{GetPromptResult, Prompt, PromptMessage, Role};

use crate::model::clean;

/// Name, description and text.
const PROMPTS: [(&str, &str, &str); 2] = [
    (
        "review-resets",
        "Review possible early resets of the quota",
        "governor: call list_reset_candidates and show me each candidate's evidence in a line or two. For one that is \
     confirmable, call confirm_reset, which asks me directly. Then tell me the tier.",
    ),
    (
        "guardrails-reset",
        "Clear this agent family's circuit breaker",
        "governor: call get_budget_status and tell me why the breaker tripped. Then call reset_circuit_breaker, which \
     asks me directly.",
    ),
];

pub fn list() -> Vec<Prompt> {
    PROMPTS.iter().map(|(name, about, _)| Prompt::new(*name, Some(*about), None)).collect()
}

pub fn get(name: &str) -> Result<GetPromptResult, ErrorData> {
    let unknown =
        || ErrorData::invalid_params(format!("no prompt {:?}; prompts/list names them", clean(name, 60)), None);
    let (_, about, text) = PROMPTS.iter().find(|prompt| prompt.0 == name).ok_or_else(unknown)?;
    Ok(GetPromptResult::new(vec![PromptMessage::new_text(Role::User, *text)]).with_description(*about))
}
