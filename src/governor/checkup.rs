//! What `setup` and `doctor` ask of the store and the clients.

use anyhow::Result;
use serde::Serialize;

use super::{Governor, ScanReport};
use crate::config::{Budgets, Ceilings};
use crate::model::*;
use crate::policy::{Demand, Replay};
use crate::probes::{self, CodexHook};

const REPLAYED: Span = Span::days(14);

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    Ok,
    Warning,
    Fault,
}

display_as_json!(Health);

#[derive(Debug, Serialize)]
pub struct Diagnosis {
    pub check: String,
    pub health: Health,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
}

impl Diagnosis {
    pub fn ok(check: &str, message: impl ToString) -> Diagnosis {
        Diagnosis { check: check.into(), health: Health::Ok, message: message.to_string(), fix: None }
    }

    pub fn warning(check: &str, message: impl ToString, fix: impl ToString) -> Diagnosis {
        Diagnosis { health: Health::Warning, fix: Some(fix.to_string()), ..Diagnosis::ok(check, message) }
    }

    pub fn fault(check: &str, message: impl ToString, fix: impl ToString) -> Diagnosis {
        Diagnosis { health: Health::Fault, ..Diagnosis::warning(check, message, fix) }
    }
}

impl Governor {
    /// The last two weeks under the user's own ceilings.
    pub fn replay(&self) -> Result<Replay> {
        self.read(|step| {
            let ceilings = Ceilings::of(step.config.budgets, Budgets::default());
            Ok(Replay::of(&step.tx.requests_since(step.now - REPLAYED)?, ceilings))
        })
    }

    /// The logs, the quota sources as they last answered, the team's database and the prices.
    pub fn diagnose(&self, scan: &ScanReport) -> Result<Vec<Diagnosis>> {
        let mut found = vec![match scan.files {
            0 => Diagnosis::warning("logs", "none found", "if yours are elsewhere, set logFolders in config.json"),
            files => Diagnosis::ok("logs", format!("{files} found")),
        }];
        found.extend(scan.problems.iter().map(|file| {
            let message = format!("{}: {}", file.path, file.problem.problem);
            Diagnosis::warning("logs", message, "that part is not counted; mend the file or its permissions")
        }));
        found.extend(scan.audit_fault.iter().map(|fault| Diagnosis::fault("audit files", fault, "make it writable")));
        found.extend(self.diagnose_team()?);
        self.read(|step| {
            for vendor in Vendor::ALL {
                let check = &format!("{vendor} quota");
                let verdict = step.view_quota(vendor, |quota, world| quota.verdict(&Demand::default(), world))?;
                found.extend(verdict.windows.iter().map(|window| {
                    let source = window.reading.as_ref().map(|it| format!("{}, {} ago", it.source, step.now - it.at));
                    let source = source.unwrap_or("the budget".into());
                    Diagnosis::ok(check, format!("{} is at {}, by {source}", window.window, window.used_pct))
                }));
                let ask = "run `usage-governor watch-resets --now`";
                found.extend(step.probe_notes(Some(vendor))?.iter().map(|note| Diagnosis::warning(check, note, ask)));
                if verdict.unknown {
                    let grade = if step.config.strict { Diagnosis::fault } else { Diagnosis::warning };
                    let fix = format!("{ask}, or set vendors.{vendor}.budgetWeighted in config.json");
                    found.push(grade(check, "it is in use, and nothing measures it", fix));
                }
            }
            let mut gaps = step.tx.totals(GroupBy::Model, None, None)?;
            gaps.retain(|_, totals| totals.estimated_cost_usd > Money::ZERO);
            found.extend(gaps.is_empty().then(|| Diagnosis::ok("prices", "every model in the ledger has one")));
            found.extend(gaps.iter().map(|(model, totals)| {
                let message = format!("{model} has no known price, so {} is an estimate", totals.estimated_cost_usd);
                Diagnosis::warning("prices", message, format!("add {model:?} to `prices` in config.json"))
            }));
            Ok(found)
        })
    }

    /// The hooks that Codex has loaded, and whether it runs them.
    pub fn codex_hooks(&self) -> Result<Result<Vec<CodexHook>, Failure>> {
        Ok(probes::codex_hooks(&self.setting.probe_context(Vendor::Openai, None))?)
    }
}
