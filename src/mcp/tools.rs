//! The tools. Every byte of a description or a result lands in an agent's context.

use anyhow::{Result, anyhow};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, MetaObject, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Server, caller, schema};
use crate::governor::*;
use crate::model::{Vendor, clean};

const REPORT_ROWS: u32 = 20;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct OneVendor {
    /// anthropic, openai, google or xai; default all
    vendor: Option<Vendor>,
}

pub fn list() -> Vec<Tool> {
    let reads = || ToolAnnotations::new().read_only(true).open_world(false);
    let records = || ToolAnnotations::new().read_only(false).destructive(false).open_world(false);
    vec![
        tool::<OneVendor, Status>(
            "get_budget_status",
            "Quota and budget left in each window, with a tier (GREEN, YELLOW, RED, UNKNOWN) and advice.",
            reads(),
        ),
        tool::<AdmissionRequest, Admission>(
            "check_admission",
            "Ask before starting a task or subagents. Needs no arguments. On block, save your work, stop, and tell your person why.",
            records().idempotent(true),
        ),
        tool::<FinishRequest, Finished>("finish_work", "Call when an admitted task ends. Frees its hold.", records()),
        tool::<ReportRequest, Report>(
            "get_usage_report",
            "Tokens and cost at API list prices, from local agent logs.",
            reads(),
        ),
        tool::<OneVendor, Candidates>(
            "list_reset_candidates",
            "Signs that a vendor handed quota back early, with the evidence.",
            reads(),
        ),
        asking_tool::<ResetRequest>(
            "confirm_reset",
            "Asks your person to confirm a confirmable reset candidate, and restores the budget if they do.",
        ),
        asking_tool::<BreakerRequest>("reset_circuit_breaker", "Asks your person to clear a tripped breaker."),
        asking_tool::<RaiseRequest>("raise_story_ceiling", "Asks your person to grant a story more money for a time."),
    ]
}

/// The flag makes Claude Code show the call to the person, whatever its permissions say.
fn asking_tool<In: JsonSchema>(name: &'static str, description: &'static str) -> Tool {
    let mut meta = MetaObject::new();
    meta.insert("anthropic/requiresUserInteraction".into(), true.into());
    let annotations = ToolAnnotations::new().read_only(false).destructive(true).open_world(false);
    tool::<In, Loosened>(name, description, annotations).with_meta(meta)
}

fn tool<In: JsonSchema, Out: JsonSchema>(
    name: &'static str,
    description: &'static str,
    annotations: ToolAnnotations,
) -> Tool {
    Tool::new(name, description, schema::input::<In>())
        .with_raw_output_schema(schema::output::<Out>())
        .with_annotations(annotations)
}

impl Server {
    pub(super) async fn call(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let caller = caller::identify(&context, &self.core);
        let outcome = match &*call.name {
            "get_budget_status" => {
                self.run(call, move |governor, only: OneVendor| {
                    governor.share(&caller, None, &[])?;
                    governor.status(&caller, only.vendor)
                })
                .await
            }
            "check_admission" => {
                self.run(call, move |governor, request| governor.check_admission(&caller, &request)).await
            }
            "get_usage_report" => {
                self.run(call, |governor, request: ReportRequest| {
                    governor.report(&ReportRequest { limit: request.limit.or(Some(REPORT_ROWS)), ..request })
                })
                .await
            }
            "list_reset_candidates" => {
                self.run(call, |governor, only: OneVendor| governor.candidates(only.vendor)).await
            }
            "confirm_reset" => self.gate(call, context, |_, request| Ok(Loosening::Reset(request))).await,
            "finish_work" => self.run(call, move |governor, request| governor.finish_work(&caller, &request)).await,
            "reset_circuit_breaker" => {
                self.gate(call, context, move |governor, request| governor.breaker_loosening(&caller, &request)).await
            }
            "raise_story_ceiling" => {
                self.gate(call, context, move |governor, request| governor.raise_loosening(&caller, &request)).await
            }
            other => {
                return Err(ErrorData::invalid_params(
                    format!("unknown tool {:?}; tools/list names them", clean(other, 60)),
                    None,
                ));
            }
        };
        Ok(outcome.unwrap_or_else(|error| {
            CallToolResult::error(vec![ContentBlock::text(clean(&format!("{error:#}"), 1000))]).into()
        }))
    }

    async fn gate<In: DeserializeOwned + Send + 'static>(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
        meaning: impl FnOnce(&Governor, In) -> Result<Loosening> + Send + 'static,
    ) -> Result<CallToolResponse> {
        let input = arguments(&call)?;
        self.loosen(self.ask(|governor| meaning(governor, input)).await?, &call, &context).await
    }

    async fn run<In: DeserializeOwned + Send + 'static, Out: Serialize + Send + 'static>(
        &self,
        call: CallToolRequestParams,
        work: impl FnOnce(&Governor, In) -> Result<Out> + Send + 'static,
    ) -> Result<CallToolResponse> {
        let input = arguments(&call)?;
        answer(&self.ask(|governor| work(governor, input)).await?)
    }
}

pub(super) fn arguments<In: DeserializeOwned>(call: &CallToolRequestParams) -> Result<In> {
    // Models fill optional fields with nulls and empty strings.
    let given = call.arguments.iter().flatten().filter(|(_, value)| !value.is_null() && value.as_str() != Some(""));
    let given = serde_json::Value::Object(given.map(|(key, value)| (key.clone(), value.clone())).collect());
    serde_path_to_error::deserialize(given).map_err(|error| match error.path().iter().next() {
        Some(_) => anyhow!("bad argument `{}`: {}", error.path(), error.inner()),
        None => anyhow!("bad arguments: {}", error.inner()),
    })
}

/// Some clients show the model only the structured result, and others only its text.
pub(super) fn answer(result: &impl Serialize) -> Result<CallToolResponse> {
    let mut answer = CallToolResult::success(vec![ContentBlock::text(serde_json::to_string(result)?)]);
    answer.structured_content = Some(serde_json::to_value(result)?);
    Ok(answer.into())
}
