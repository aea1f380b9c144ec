//! Puts the governor's question to the person, in the way of each protocol revision.

use anyhow::Result;
use rmcp::RoleServer;
use rmcp::model::*;
use rmcp::service::{RequestContext, ServiceError};

use super::Server;
use super::tools::answer;
use crate::governor::{Answer, Loosening, Proposal, Question};
use crate::model::Refusal;

const FIELD: &str = "confirmation";

impl Server {
    pub(super) async fn loosen(
        &self,
        loosening: Loosening,
        call: &CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Result<CallToolResponse> {
        let has_session = context.protocol_version().is_none_or(|version| version.has_initialize());
        let (ticket, reply) = match call.request_state.clone().filter(|_| !has_session) {
            // Since 2026-07-28 the client asks, and then repeats its call with the reply.
            Some(ticket) => {
                let reply = call.input_responses.as_ref().and_then(|replies| replies.get(FIELD).cloned());
                let reply = reply.and_then(|reply| serde_json::from_value(reply).ok());
                (ticket, reply.map_or(Answer::Missing(Refusal::WrongAnswer), read))
            }
            None => {
                let proposed = loosening.clone();
                let Question { text, ticket } = match self.ask(move |governor| governor.propose(&proposed)).await? {
                    Proposal::Ask(question) => question,
                    Proposal::Refused(refused) => return answer(&refused),
                };
                let elicitation = context.client_capabilities().and_then(|capabilities| capabilities.elicitation);
                if !elicitation.is_some_and(|elicitation| elicitation.supports_form()) {
                    (ticket, Answer::Missing(Refusal::NoElicitation))
                } else if has_session {
                    (ticket, elicit(form(text), context).await)
                } else {
                    let request = InputRequest::Elicitation(ElicitRequest::new(form(text)));
                    return Ok(InputRequiredResult::new(Some([(FIELD.into(), request)].into()), Some(ticket)).into());
                }
            }
        };
        answer(&self.ask(move |governor| governor.decide(&loosening, &ticket, reply)).await?)
    }
}

/// Some clients accept a form by themselves unless it has a required field with no default.
fn form(message: String) -> ElicitRequestParams {
    let hint = format!("Type {} to go ahead", Question::WORD);
    let schema = ElicitationSchema::builder().required_string_with(FIELD, |field| field.description(hint));
    ElicitRequestParams::FormElicitationParams { meta: None, message, requested_schema: schema.build_unchecked() }
}

async fn elicit(form: ElicitRequestParams, context: &RequestContext<RoleServer>) -> Answer {
    let asked = context.peer.create_elicitation_with_timeout(form, Some(Question::OPEN_FOR.std()));
    match context.ct.run_until_cancelled(asked).await {
        Some(Ok(reply)) => read(reply),
        Some(Err(ServiceError::Timeout { .. })) => Answer::Missing(Refusal::TimedOut),
        Some(Err(ServiceError::McpError(_))) => Answer::Missing(Refusal::NoElicitation),
        _ => Answer::Missing(Refusal::Cancelled),
    }
}

fn read(reply: ElicitResult) -> Answer {
    match reply.action {
        ElicitationAction::Accept => {
            Answer::Typed(reply.content.unwrap_or_default()[FIELD].as_str().unwrap_or("").into())
        }
        ElicitationAction::Decline => Answer::Missing(Refusal::Declined),
        _ => Answer::Missing(Refusal::Cancelled),
    }
}
