//! The governor's own tools, as the server, the hooks and the clients' settings name them.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OwnTool {
    BudgetStatus,
    CheckAdmission,
    FinishWork,
    UsageReport,
    ListCandidates,
    ConfirmReset,
    ResetBreaker,
    RaiseCeiling,
}

impl OwnTool {
    pub const NAMES: [(OwnTool, &str); 8] = [
        (OwnTool::BudgetStatus, "get_budget_status"),
        (OwnTool::CheckAdmission, "check_admission"),
        (OwnTool::FinishWork, "finish_work"),
        (OwnTool::UsageReport, "get_usage_report"),
        (OwnTool::ListCandidates, "list_reset_candidates"),
        (OwnTool::ConfirmReset, "confirm_reset"),
        (OwnTool::ResetBreaker, "reset_circuit_breaker"),
        (OwnTool::RaiseCeiling, "raise_story_ceiling"),
    ];

    pub fn named(name: &str) -> Option<OwnTool> {
        OwnTool::NAMES.into_iter().find(|(_, own)| *own == name).map(|(tool, _)| tool)
    }

    pub fn loosens(self) -> bool {
        matches!(self, OwnTool::ConfirmReset | OwnTool::ResetBreaker | OwnTool::RaiseCeiling)
    }
}
