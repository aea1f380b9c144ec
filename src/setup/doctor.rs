//! Checks the settings files, the governor's own and the clients'.

use std::path::Path;

use anyhow::Result;

use super::json::Json;
use super::{ClientFile, NO_CLIENT, Program, SERVER, TRUST_STEP, installed};
use crate::config::{self, Ceilings, Config, Loaded, PROJECT_FILE, Project};
use crate::governor::{Diagnosis, Governor, Setting};
use crate::model::{Vendor, clean};
use crate::probes::{CodexHook, Probe};

/// The user's file, and the project's if there is one.
pub fn settings(setting: &Setting) -> Vec<Diagnosis> {
    let path = setting.home.config_file();
    let loaded = config::load::<Config>(&path);
    let mut found = vec![match &loaded {
        Err(error) => Diagnosis::fault("settings", error, "correct that file"),
        Ok(Loaded { foreign_keys, .. }) if !foreign_keys.is_empty() => {
            let message = format!("{}: unknown keys: {}", path.display(), clean(&foreign_keys.join(", "), 200));
            Diagnosis::warning("settings", message, "remove them; they do nothing")
        }
        Ok(_) if path.exists() => Diagnosis::ok("settings", path.display()),
        Ok(_) => Diagnosis::ok("settings", format!("there is no {}, so the defaults apply", path.display())),
    }];
    let project = Project::at(&setting.environment.cwd);
    let (check, path) = ("project settings", project.root.join(PROJECT_FILE));
    let user = loaded.unwrap_or_default().settings.budgets;
    found.extend(
        project.caution.map(|caution| Diagnosis::warning(check, caution, "move it to config.json, or remove it")),
    );
    found.extend(project.has_file.then(|| match project.settings {
        Err(error) => Diagnosis::fault(check, error, "correct that file"),
        Ok(own) => match &Ceilings::preferring(own.budgets, user).looser_than(Ceilings::of(user, own.budgets))[..] {
            [] => Diagnosis::ok(check, path.display()),
            keys => {
                let message = format!("{} cannot loosen your own {}", path.display(), keys.join(", "));
                Diagnosis::warning(check, message, "change or remove the same in your config.json")
            }
        },
    }));
    found
}

/// Without a governor, Codex is not asked about trust.
pub fn clients(setting: &Setting, governor: Option<&Governor>) -> Result<Vec<Diagnosis>> {
    let program = &Program::running(&setting.home, &setting.environment)?;
    let clients = installed(&setting.environment);
    let mut found = Vec::from_iter(clients.is_empty().then(|| Diagnosis::warning("clients", NO_CLIENT, "install one")));
    for client in clients {
        let name = client.vendor.client();
        for file in &client.files {
            found.push(entries(&format!("{name} {}", file.holds), file, program));
            found.extend(switches(name, &file.path));
        }
        if let Some(governor) = governor.filter(|_| client.vendor == Vendor::Openai) {
            found.push(trust(governor, program)?);
        }
    }
    Ok(found)
}

fn entries(check: &str, file: &ClientFile, program: &Program) -> Diagnosis {
    let path = file.path.display();
    match file.plan_adding(program) {
        Err(error) => Diagnosis::fault(check, format!("{path}: {error:#}"), "mend it, then run `usage-governor setup`"),
        Ok(plan) if plan.changes.is_empty() => Diagnosis::ok(check, path),
        Ok(plan) => {
            let mut keys: Vec<_> = plan.changes.iter().filter_map(|change| change.split([' ', ':']).nth(1)).collect();
            keys.dedup();
            let message = format!("{path}: missing, or for another binary or home: {}", keys.join(", "));
            Diagnosis::fault(check, message, "run `usage-governor setup`")
        }
    }
}

/// Settings that turn off what `setup` added.
fn switches(client: &str, path: &Path) -> Vec<Diagnosis> {
    let Some(json) = Json::read(path) else { return Vec::new() };
    let lists_server = |key| json.get(key).as_array().is_some_and(|names| names.contains(&SERVER.into()));
    let mut disabled = json.get(&["hooksConfig", "disabled"]).as_array().cloned().into_iter().flatten();
    let allows_some = json.get(&["mcp", "allowed"]).as_array().is_some_and(|names| !names.is_empty());
    let switches = [
        ("hooksConfig.disabled", disabled.any(|hook| hook.as_str().is_some_and(|line| line.contains(SERVER)))),
        ("mcp.allowed", allows_some && !lists_server(&["mcp", "allowed"])),
        ("disableAllHooks", json.get(&["disableAllHooks"]) == true),
        ("hooksConfig.enabled", json.get(&["hooksConfig", "enabled"]) == false),
        ("mcp.excluded", lists_server(&["mcp", "excluded"])),
    ];
    let fault = |(key, _)| {
        let message = format!("{}: `{key}` turns the governor off", path.display());
        Diagnosis::fault(&format!("{client} settings"), message, format!("change or remove `{key}`"))
    };
    let sandbox = json.get(&["tools", "sandbox"]);
    let boxed = (!sandbox.is_null() && sandbox != false).then(|| {
        let message = format!("{}: with `tools.sandbox`, the hooks may not reach the governor", path.display());
        Diagnosis::warning(&format!("{client} sandbox"), message, "let the sandbox run this binary and write its home")
    });
    switches.into_iter().filter(|(_, is_off)| *is_off).map(fault).chain(boxed).collect()
}

fn trust(governor: &Governor, program: &Program) -> Result<Diagnosis> {
    let check = "codex hook trust";
    if governor.setting.offline {
        return Ok(Diagnosis::warning(check, "not checked while offline", "run doctor without --offline"));
    }
    let mut hooks = match governor.codex_hooks()? {
        Ok(hooks) => hooks,
        Err(failure) => return Ok(Diagnosis::warning(check, "not checked", Probe::CodexAppServer.explain(failure))),
    };
    hooks.retain(|hook| hook.command.as_ref().is_some_and(|line| program.arguments_in(line, "hook").is_some()));
    let skipped: Vec<_> = hooks.iter().filter_map(CodexHook::why_skipped).collect();
    Ok(if hooks.is_empty() {
        let fix = "run `usage-governor setup`; check that hooks.json has no comments and that Codex's hooks are on";
        Diagnosis::fault(check, "Codex loads none of the governor's hooks", fix)
    } else if skipped.is_empty() {
        Diagnosis::ok(check, format!("all {} are trusted", hooks.len()))
    } else {
        Diagnosis::fault(check, format!("Codex silently skips {}", skipped.join(", ")), TRUST_STEP)
    })
}
