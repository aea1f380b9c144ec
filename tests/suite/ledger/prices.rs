use super::*;
use crate::support::logs::{CLAUDE_LOG, CODEX_LOG};

fn claude_machine(model: &str, usage: Value) -> Machine {
    machine_with(CLAUDE_LOG, reply_with("a", 0, json!({"message": {"model": model, "usage": usage}})))
}

#[test]
fn one_hour_cache_writes_cost_more_than_five_minute_ones() {
    let tiers = json!({"ephemeral_5m_input_tokens": 600_000, "ephemeral_1h_input_tokens": 400_000});
    let usage = json!({"cache_creation_input_tokens": 1_000_000, "cache_creation": tiers});
    assert_eq!(cost(&claude_machine("claude-opus-4-8", usage)), 7.75);
}

#[test]
fn fast_mode_multiplies_the_price() {
    for (speed, expected) in [("standard", 1.0), ("fast", 2.0)] {
        let usage = json!({"output_tokens": 40_000, "speed": speed});
        assert_eq!(cost(&claude_machine("claude-opus-4-8", usage)), expected, "{speed}");
    }
}

#[test]
fn a_long_prompt_puts_the_whole_request_on_the_long_rate() {
    for (prompt, expected) in [(250_000, 0.38), (300_000, 1.245)] {
        let usage = json!({"input_tokens": prompt, "cached_input_tokens": 200_000, "output_tokens": 1000});
        assert_eq!(cost(&machine_with(CODEX_LOG, codex_record("a", "gpt-5.5", usage))), expected, "{prompt}");
    }
}

#[test]
fn an_unknown_model_gets_a_cautious_price_that_is_marked() {
    for model in ["claude-opus-99", "unheard-of"] {
        let machine = claude_machine(model, json!({"output_tokens": 40_000}));
        assert!(cost(&machine) >= 1.0, "{model} is cheaper than Opus 4.8");
        assert_eq!(total(&machine)["estimatedCostUsd"], cost(&machine), "{model}");
        assert!(machine.run(&["report"]).contains("no known price"), "{model}");
    }
}

#[test]
fn a_model_never_takes_the_price_of_a_name_inside_its_own() {
    let models = ["gpt-5", "gpt-5.4-mini"];
    let log = models.map(|model| codex_record(model, model, json!({"output_tokens": 100_000}))).concat();
    let machine = machine_with(CODEX_LOG, log);
    assert_eq!(costs_by(&machine, "model"), json!({"gpt-5": 1.0, "gpt-5.4-mini": 0.45}));
    assert_eq!(total(&machine)["estimatedCostUsd"], 0.0);
}

#[test]
fn an_override_prices_history_again_even_when_its_log_is_gone() {
    for model in ["claude-opus-4-8", "unheard-of"] {
        let machine = claude_machine(model, json!({"input_tokens": 100_000, "output_tokens": 100_000}));
        let built_in = total(&machine);
        std::fs::remove_file(machine.path(CLAUDE_LOG)).unwrap();

        machine.configure(json!({"prices": {model: {"input": 1, "output": 4}}}));
        assert_eq!(total(&machine), with(built_in.clone(), json!({"costUsd": 0.5, "estimatedCostUsd": 0.0})));
        machine.configure(json!({}));
        assert_eq!(total(&machine), built_in, "{model} without its override");
    }
}
