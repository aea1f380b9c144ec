use std::sync::mpsc;

use anyhow::Result;
use console::style;

use super::args::DemoArgs;
use super::terminal::{local, note, say, width, wrap};
use super::{dashboard, report, serve};
use crate::demo::{Demo, Line, Stage};
use crate::governor::ReportRequest;

const NOTICE: &str = "The logs, the vendor, the agent and the person here are simulated, in a throw-away folder. The \
                      server, its MCP calls and its answers are real.";
const MARGIN: usize = 12;

pub fn run(args: &DemoArgs) -> Result<()> {
    let (stage, (narrator, lines)) = (Stage::new()?, mpsc::channel());
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let demo = Demo::begin(&stage, narrator).await?;
        demo.play_until_reset().await?;
        if let Some(file) = &args.html {
            report::write_page(&stage.governor, &ReportRequest::default(), file)?;
        }
        if args.serve { Ok(()) } else { demo.play_confirmation().await }
    })?;
    if args.serve {
        note("serving simulated data on standard input and output; an early reset awaits confirmation");
        return serve::run(stage.setting().clone(), None);
    }
    say(wrap(NOTICE, "", width()))?;
    for line in lines.try_iter() {
        let (speaker, text) = match line {
            Line::Scene(at, text) => {
                let scene = format!("{:MARGIN$}{}", local(at, stage.setting().now()), beside_margin(text));
                say(format!("\n{}", style(scene).bold()))?;
                continue;
            }
            Line::Agent(tool) => (style("agent").cyan(), format!("calls {tool}")),
            Line::Governor(text) => (style("governor").magenta(), text),
            Line::Person(word) => (style("person").green(), format!("types {word}")),
        };
        say(format!("  {speaker:<0$}{1}", MARGIN - 2, dashboard::tint_words(&beside_margin(&text))))?;
    }
    say(format!("\n{}\n", style("usage-governor status").bold()))?;
    say(dashboard::draw(&stage.governor.overview(None)?, width()))?;
    say(format!("\n{}", wrap("To guard your own agents, run `usage-governor setup`.", "", width())))
}

fn beside_margin(text: &str) -> String {
    wrap(text, &" ".repeat(MARGIN), width()).trim().into()
}
