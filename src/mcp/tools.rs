//! The tools. Every byte of a description or a result lands in an agent's context.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, JsonObject, MetaObject, Tool,
    ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Server, caller, schema};
use crate::governor::*;
use crate::model::{OwnTool, Vendor, clean};

const REPORT_ROWS: u32 = 20;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct OneVendor {
    /// anthropic, openai, google or xai; default all
    vendor: Option<Vendor>,
}

pub fn list() -> Vec<Tool> {
    OwnTool::NAMES.map(|(own, name)| describe(own, name)).into()
}

fn describe(own: OwnTool, name: &'static str) -> Tool {
    let reads = ToolAnnotations::new().read_only(true).open_world(false);
    let records = reads.clone().read_only(false).destructive(own.loosens());
    let (schemas, annotations, description) = match own {
        OwnTool::BudgetStatus => (
            schemas::<OneVendor, Status>(),
            reads,
            "Quota and budget left in each window, with a tier (GREEN, YELLOW, RED, UNKNOWN) and advice.",
        ),
        OwnTool::CheckAdmission => (
            schemas::<AdmissionRequest, Admission>(),
            records.idempotent(true),
            "Ask before starting a task or subagents. Needs no arguments. On block, save your work, stop, and tell your person why.",
        ),
        OwnTool::FinishWork => {
            (schemas::<FinishRequest, Finished>(), records, "Call when an admitted task ends. Frees its hold.")
        }
        OwnTool::UsageReport => {
            (schemas::<ReportRequest, Report>(), reads, "Tokens and cost at API list prices, from local agent logs.")
        }
        OwnTool::ListCandidates => (
            schemas::<OneVendor, Candidates>(),
            reads,
            "Signs that a vendor handed quota back early, with the evidence.",
        ),
        OwnTool::ConfirmReset => (
            schemas::<ResetRequest, Loosened>(),
            records,
            "Asks your person to confirm a confirmable reset candidate, and restores the budget if they do.",
        ),
        OwnTool::ResetBreaker => {
            (schemas::<BreakerRequest, Loosened>(), records, "Asks your person to clear a tripped breaker.")
        }
        OwnTool::RaiseCeiling => {
            (schemas::<RaiseRequest, Loosened>(), records, "Asks your person to grant a story more money for a time.")
        }
    };
    let tool = Tool::new(name, description, schemas.0).with_raw_output_schema(schemas.1).with_annotations(annotations);
    // The flag makes Claude Code show the call to the person, whatever its permissions say.
    let mut meta = MetaObject::new();
    meta.insert("anthropic/requiresUserInteraction".into(), true.into());
    if own.loosens() { tool.with_meta(meta) } else { tool }
}

fn schemas<In: JsonSchema, Out: JsonSchema>() -> (Arc<JsonObject>, Arc<JsonObject>) {
    (schema::input::<In>(), schema::output::<Out>())
}

impl Server {
    pub(super) async fn call(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let caller = caller::identify(&context, &self.core);
        let unknown = || format!("unknown tool {:?}; tools/list names them", clean(&call.name, 60));
        let outcome = match OwnTool::named(&call.name).ok_or_else(|| ErrorData::invalid_params(unknown(), None))? {
            OwnTool::BudgetStatus => {
                self.run(call, move |governor, only: OneVendor| {
                    governor.share(&caller, None, &[])?;
                    governor.status(&caller, only.vendor)
                })
                .await
            }
            OwnTool::CheckAdmission => {
                self.run(call, move |governor, request| governor.check_admission(&caller, &request)).await
            }
            OwnTool::UsageReport => {
                self.run(call, |governor, request: ReportRequest| {
                    governor.report(&ReportRequest { limit: request.limit.or(Some(REPORT_ROWS)), ..request })
                })
                .await
            }
            OwnTool::ListCandidates => {
                self.run(call, |governor, only: OneVendor| governor.candidates(only.vendor)).await
            }
            OwnTool::ConfirmReset => self.gate(call, context, |_, request| Ok(Loosening::Reset(request))).await,
            OwnTool::FinishWork => {
                self.run(call, move |governor, request| governor.finish_work(&caller, &request)).await
            }
            OwnTool::ResetBreaker => {
                self.gate(call, context, move |governor, request| governor.breaker_loosening(&caller, &request)).await
            }
            OwnTool::RaiseCeiling => {
                self.gate(call, context, move |governor, request| governor.raise_loosening(&caller, &request)).await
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
