//! The whole story in a second: a made-up agent and person, and the real server.

mod stage;

use anyhow::{Context, Result, ensure};
use rmcp::model::*;
use rmcp::service::{RequestContext, RunningService};
use rmcp::{ClientHandler, ErrorData, RoleClient, ServiceExt};
use serde_json::{Value, json};
pub use stage::Stage;

use crate::governor::Question;
use crate::mcp::Server;
use crate::model::{Span, Time};

/// A line of the dialogue.
pub enum Line {
    Scene(Time, &'static str),
    Agent(&'static str),
    Governor(String),
    Person(&'static str),
}

pub type Narrator = std::sync::mpsc::Sender<Line>;

pub struct Demo<'a> {
    stage: &'a Stage,
    agent: RunningService<RoleClient, Person>,
    narrator: Narrator,
}

impl Demo<'_> {
    pub async fn begin(stage: &Stage, narrator: Narrator) -> Result<Demo<'_>> {
        let (ours, theirs) = tokio::io::duplex(64 << 10);
        let server = Server::new(stage.setting().clone(), None);
        tokio::spawn(async { anyhow::Ok(server.serve(theirs).await?.waiting().await?) });
        Ok(Demo { stage, agent: Person(narrator.clone()).serve(ours).await?, narrator })
    }

    /// Up to the moment at which a reset awaits the person.
    pub async fn play_until_reset(&self) -> Result<()> {
        let (stage, hours) = (self.stage, Span::hours);
        for day in [6, 5, 4, 3, 2] {
            stage.claude_works(hours(day * 24 + 3), hours(3), 14 + day * 7 % 12, "SHOP-131")?;
            if day < 5 {
                stage.codex_works(hours(day * 24), hours(4), 13)?;
            }
        }
        self.scene(hours(35), "An agent starts on its task, with a weekly Codex budget of $100.");
        self.admit("allow").await?;

        stage.codex_works(hours(35), hours(3), 39)?;
        self.scene(hours(32), "Three hours of work later, it asks about the next task.");
        self.admit("warn").await?;

        stage.codex_works(hours(32), hours(2), 21)?;
        stage.codex_refuses()?;
        self.scene(hours(30), "It carries on without asking, and OpenAI refuses a request: the limit is hit.");
        self.admit("block").await?;

        stage.claude_works(hours(21), hours(4), 24, "SHOP-150")?;
        stage.claude_works(hours(9), hours(4), 29, "SHOP-151")?;
        stage.claude_works(hours(3), Span::minutes(150), 11, "SHOP-151")?;
        stage.codex_is_reset(Span::minutes(25))?;
        self.scene(Span::minutes(25), "OpenAI hands the quota back early: the meter reads 0%. That may be a glitch.");
        self.admit("block").await?;

        stage.codex_works(Span::minutes(12), Span::minutes(10), 1)?;
        self.scene(Span(0), "The meter has stayed low, and it moves. Even so, only a person gives the budget back.");
        Ok(())
    }

    pub async fn play_confirmation(&self) -> Result<()> {
        let listed = self.call("list_reset_candidates", json!({})).await?;
        let candidate = &listed["candidates"][0];
        let [id, state] = ["id", "state"].map(|key| candidate[key].as_str().unwrap_or_default());
        self.say(Line::Governor(format!("Reset {id} is {state}, and can be confirmed.")));
        let reset = json!({"vendor": candidate["vendor"], "window": candidate["window"], "candidateId": id});
        let outcome = self.call("confirm_reset", reset).await?;
        self.say(Line::Governor(outcome["message"].as_str().unwrap_or_default().into()));
        self.admit("allow").await
    }

    fn scene(&self, ago: Span, text: &'static str) {
        self.say(Line::Scene(self.stage.move_to(ago), text));
    }

    fn say(&self, line: Line) {
        self.narrator.send(line).ok();
    }

    /// The narration must not outlive the rules, so an answer that it does not expect is an error.
    async fn admit(&self, expected: &str) -> Result<()> {
        let answer = self.call("check_admission", json!({})).await?;
        ensure!(answer["decision"] == expected, "the demo expected `{expected}`, and got {answer}");
        let findings = answer["findings"].as_array().into_iter().flatten().filter_map(|it| it["message"].as_str());
        self.say(Line::Governor([format!("{expected}."), findings.collect::<Vec<_>>().join(" ")].join(" ")));
        Ok(())
    }

    async fn call(&self, tool: &'static str, arguments: Value) -> Result<Value> {
        self.say(Line::Agent(tool));
        let call = CallToolRequestParams::new(tool).with_arguments(serde_json::from_value(arguments)?);
        let result = self.agent.call_tool(call).await?;
        result.structured_content.with_context(|| format!("{tool} failed: {:?}", result.content))
    }
}

/// The agent's client, with a person at it who agrees to what they are asked.
struct Person(Narrator);

impl ClientHandler for Person {
    fn get_info(&self) -> ClientConfig {
        let mut capabilities = ClientCapabilities::default();
        capabilities.elicitation = Some(ElicitationCapability::new().with_form(FormElicitationCapability::new()));
        ClientConfig::new(capabilities, Implementation::new("simulated-codex", env!("CARGO_PKG_VERSION")))
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        if let ElicitRequestParams::FormElicitationParams { message, .. } = request {
            self.0.send(Line::Governor(message)).ok();
        }
        self.0.send(Line::Person(Question::WORD)).ok();
        Ok(ElicitResult::new(ElicitationAction::Accept).with_content(json!({"confirmation": Question::WORD})))
    }
}
