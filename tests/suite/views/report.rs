use super::*;

fn page(machine: &Machine, args: &[&str]) -> String {
    machine.run(&[&["report", "--html", "page.html"], args].concat());
    machine.read("project/page.html")
}

#[test]
fn the_page_has_windows_costs_blocks_and_decisions_and_loads_nothing() {
    let machine = spender();
    machine.refusal(&["check", "--session", "late", "--story", "PROJ-7"]);
    let page = page(&machine, &[]);
    let parts = ["anthropic 5h", "today's budget (an estimate)", "by the reset (an estimate)", "claude-opus-4-8"];
    for part in parts.into_iter().chain(["<b>$6.00</b>", "session late", "raise-ceiling PROJ-7", "default-src 'none'"])
    {
        assert!(page.contains(part), "{part}");
    }
    for fetch in ["src=", "href=", "url(", "@import", "<script", "<link"] {
        assert!(!page.contains(fetch), "{fetch}");
    }
}

#[test]
fn the_page_goes_by_the_bounds_and_says_when_it_is_empty() {
    assert!(page(&spender(), &["--since", "1h"]).contains("<b>$1.00</b>"));
    let empty = page(&Machine::new(), &[]);
    assert!(empty.contains("No requests were found") && empty.contains("Nothing was blocked"));
    assert!(Machine::new().refusal(&["report", "--html", "nowhere/page.html"]).contains("cannot write nowhere"));
}

#[test]
fn each_day_has_a_bar_and_an_idle_one_is_empty() {
    let machine = Machine::new();
    for (day, cents) in [("2026-03-01", 400), ("2026-03-03", 100)] {
        machine.append(CLAUDE_LOG, lines([&claude_reply(day, format!("{day}T12:00:00Z").parse().unwrap(), cents)]));
    }
    let bars = [("01: $4.00", 100), ("02: $0.00", 0), ("03: $1.00", 25)];
    let bars =
        bars.map(|(title, height)| format!(r#"<div title="2026-03-{title}"><i style="height:{height}%"></i></div>"#));
    assert!(page(&machine, &[]).contains(&bars.concat()));
}

#[test]
fn hostile_names_stay_text_in_the_page() {
    let page = page(&hostile(), &[]);
    assert_no_escapes(&page);
    assert!(!page.contains("<script") && page.matches("&quot;&lt;script&gt;").count() >= 4, "{page}");
    assert!(page.contains("<b>~$"), "a guessed price is marked");
}

#[test]
fn the_csv_has_the_figures_of_the_json() {
    let header = "story,requests,inputTokens,cacheReadTokens,cacheWriteTokens,outputTokens,costUsd,estimatedCostUsd";
    let sheet = spender().run(&["report", "--by", "story", "--csv"]);
    assert_eq!(sheet, format!("{header}\nPROJ-7,2,0,0,0,240000,6.000000,0.000000\n"));
}

#[test]
fn no_cell_of_the_csv_is_a_formula() {
    let machine = hostile();
    for by in ["model", "session", "story", "project"] {
        let sheet = machine.run(&["report", "--by", by, "--csv"]);
        assert_no_escapes(&sheet);
        let rows: Vec<_> = csv::Reader::from_reader(sheet.as_bytes()).records().map(Result::unwrap).collect();
        assert!(rows.len() == 1 && rows[0][0].starts_with("'=1+1;'@A1,\"<script>"), "{sheet}");
    }
}
