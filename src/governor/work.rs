//! Who is asking: the session, and the vendor, project, family and stories that follow from it.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;

use super::team::Team;
use super::{Governor, Step};
use crate::config::{Budgets, Ceilings, Project};
use crate::model::*;
use crate::policy::{Demand, HOLD_LASTS, Session};
use crate::store::Activity;

/// Set by `run` for its command, so that the sessions it starts are known as its own.
pub const LAUNCHER_VARIABLE: &str = "USAGE_GOVERNOR_RUN";
const CALLS: &str = "calls";
const CALLS_REMEMBERED: usize = 64;

/// What a front can tell about who is calling, without taking the agent's word.
#[derive(Clone, Debug, Default)]
pub struct Caller {
    pub session: Option<SessionId>,
    /// Nothing but a tool argument says that it is that session.
    pub by_its_word: bool,
    /// Names this tool call. A hook that saw the same name knows the true session, which a server may not.
    pub call: Option<String>,
    pub vendor: Option<Vendor>,
    pub model: Option<ModelId>,
    /// By default, this process's own.
    pub folder: Option<PathBuf>,
    /// By default, the one that the ledger knows for the session.
    pub logs: Vec<PathBuf>,
    /// What a person gave, by attending or with a launcher's flag.
    pub priority: Option<Priority>,
}

impl Caller {
    /// The name of a tool call in a client that gives calls no id. Two sessions in one folder may be confused.
    pub fn call_from(vendor: Vendor, folder: &std::path::Path) -> String {
        format!("{vendor} {}", folder.display())
    }
}

/// One session, within one transaction.
pub(super) struct Work {
    /// `None` for a caller that only looks.
    pub id: Option<SessionId>,
    pub session: Session,
    /// It has yet to pass the rate limit and the breaker.
    pub is_new: bool,
    highest_priority: Priority,
    stored: Option<Session>,
    pub activity: Option<Activity>,
    pub project: Project,
    pub ceilings: Ceilings,
    pub team: Option<Team>,
}

impl Governor {
    /// Settles which session is calling, and counts the newest lines of its logs, which no scan may have reached.
    pub(super) fn meet(&self, caller: &Caller, named: Option<&SessionId>) -> Result<Caller> {
        let (session, by_its_word, activity) = self.store.read(|tx| {
            let calls: Vec<(String, SessionId)> = match caller.call {
                Some(_) => tx.load_or_default(CALLS)?,
                None => Vec::new(),
            };
            let joined = calls.into_iter().find(|(call, _)| Some(call) == caller.call.as_ref());
            let derived = joined.map(|(_, session)| session).or(caller.session.clone());
            let is_hooked = |id: &SessionId| anyhow::Ok(tx.session(id)?.is_some_and(|session| session.hooked));
            // Where the client itself names the session, the agent cannot pass for another.
            let (session, by_its_word) = match (named, derived) {
                (Some(named), Some(derived)) if *named == derived || is_hooked(&derived)? => (Some(derived), false),
                (named, derived) => (named.cloned().or(derived), named.is_some()),
            };
            let activity = session.as_ref().filter(|_| caller.logs.is_empty()).map(|id| tx.activity(id));
            Ok((session.clone(), by_its_word, activity.transpose()?.flatten()))
        })?;
        let known = activity.and_then(|activity| Some((activity.origin.vendor, activity.log?)));
        let given = caller.logs.iter().filter_map(|log| Some((caller.vendor?, log.clone())));
        for (vendor, log) in given.chain(known) {
            if let Some(tail) = self.unread_tail(vendor, &log)? {
                self.write(|step| step.ingest(tail))?;
            }
        }
        Ok(Caller { session, by_its_word, ..caller.clone() })
    }
}

impl Step<'_> {
    pub(super) fn note_call(self, call: &str, session: &SessionId) -> Result<()> {
        self.tx.edit(CALLS, |calls: &mut Vec<(String, SessionId)>| {
            calls.retain(|(known, _)| known != call);
            calls.insert(0, (clean(call, 4096), session.clone()));
            calls.truncate(CALLS_REMEMBERED);
            Ok(())
        })
    }

    pub(super) fn work(self, caller: &Caller) -> Result<Work> {
        let stored = caller.session.as_ref().map(|id| self.tx.session(id)).transpose()?.flatten();
        self.work_from(caller, stored.clone(), stored)
    }

    /// With no `session` to go on from, a new one begins.
    pub(super) fn work_from(self, caller: &Caller, stored: Option<Session>, session: Option<Session>) -> Result<Work> {
        let id = caller.session.clone();
        let given = caller.folder.clone().or_else(|| self.environment.path("CLAUDE_PROJECT_DIR"));
        let folder =
            session.as_ref().map(|known| known.folder.clone()).or(given).unwrap_or(self.environment.cwd.clone());
        let project = Project::at(&folder);
        let budgets = self.project_budgets(&project, &folder, id.is_some())?;
        let mut session = session.unwrap_or_else(|| Session {
            launched_as: self.environment.var("CLAUDE_AGENT_FAMILY").and_then(Family::new),
            launcher: self
                .environment
                .var(LAUNCHER_VARIABLE)
                .and_then(SessionId::new)
                .filter(|run| Some(run) != id.as_ref()),
            expected_story: Project::branch_story(&folder),
            folder,
            ..Session::default()
        });
        let activity = id.as_ref().map(|id| self.tx.activity(id)).transpose()?.flatten();
        let is_new = !session.open || self.has_lapsed(id.as_ref(), &session, activity.as_ref())?;
        if is_new {
            (session.pinned, session.pinned_story) = (budgets, self.config.story_in(project.settings.as_ref().ok()));
        }
        session.vendor = caller.vendor.or(session.vendor).or(activity.as_ref().map(|activity| activity.origin.vendor));
        session.priority = caller.priority.unwrap_or(session.priority);
        let is_own_run =
            session.launcher.is_some() && session.launcher.as_deref() == self.environment.var(LAUNCHER_VARIABLE);
        // A name does not bring the priority that a person gave its owner.
        let is_borrowed = caller.by_its_word && caller.priority.is_none() && !is_own_run;
        let [pinned, current] = [session.pinned, budgets].map(|project| Ceilings::of(self.config.budgets, project));
        Ok(Work {
            id,
            session,
            is_new,
            highest_priority: if is_borrowed { Priority::Normal } else { Priority::High },
            stored,
            activity,
            team: self.team_of(&project)?,
            project,
            ceilings: pinned.tightest(current),
        })
    }

    /// No hook says when such a session ends, so it has ended when it has been silent for as long as a hold lasts.
    fn has_lapsed(self, id: Option<&SessionId>, session: &Session, activity: Option<&Activity>) -> Result<bool> {
        let is_working = activity.is_some_and(|activity| self.now - activity.at < HOLD_LASTS);
        let is_watched = session.hooked || session.heir.is_some() || !session.blocked_by.is_empty();
        Ok(!is_working && !is_watched && self.holds()?.iter().all(|hold| Some(&hold.session) != id))
    }

    /// Naming another story in the project's file would start the cost afresh, so an open session keeps the old one.
    pub(super) fn keep_story(self, work: &mut Work) -> Result<()> {
        let (session, Ok(settings)) = (&mut work.session, &work.project.settings) else {
            // The ledger can read no story from a broken file.
            work.session.declared_story = work.session.declared_story.take().or(work.session.pinned_story.clone());
            return Ok(());
        };
        let pinned = std::mem::replace(&mut session.pinned_story, self.config.story_in(Some(settings)));
        if pinned != session.pinned_story
            && self.config.user_story_id.is_none()
            && let Some(former) = pinned.or(session.expected_story.clone())
        {
            session.declared_story.get_or_insert(former.clone());
            session.former_stories.insert(former);
            self.note_loosening(&work.project, vec!["userStoryId".into()])?;
        }
        Ok(())
    }

    fn note_loosening(self, project: &Project, keys: Vec<String>) -> Result<()> {
        self.journal(&Event::SettingsLoosened { project: clean(&project.root.to_string_lossy(), 400), keys })
    }

    /// A file that has become unreadable keeps its last ceilings. A deleted one is missed only by the folder.
    fn project_budgets(self, project: &Project, folder: &std::path::Path, remember: bool) -> Result<Budgets> {
        let owner = if project.has_file { &project.root } else { folder };
        let names = [owner, folder].map(|place| format!("project/{}", place.display()));
        let seen: [Option<Budgets>; 2] = [self.tx.load(&names[0])?, self.tx.load(&names[1])?];
        let last = seen[0].or(seen[1]);
        let budgets = project.settings.as_ref().map_or(last.unwrap_or_default(), |settings| settings.budgets);
        if remember && seen != [Some(budgets); 2] {
            names.iter().try_for_each(|name| self.tx.save(name, &budgets))?;
            let [before, after] =
                [last.unwrap_or(budgets), budgets].map(|file| Ceilings::of(self.config.budgets, file));
            let keys = after.looser_than(before);
            if !keys.is_empty() {
                self.note_loosening(project, keys)?;
            }
        }
        Ok(budgets)
    }

    /// What would bind a new session in `folder`.
    pub(super) fn ceilings_in(self, folder: Option<&std::path::Path>) -> Ceilings {
        let project = folder.and_then(|folder| Project::at(folder).settings.ok());
        Ceilings::of(self.config.budgets, project.unwrap_or_default().budgets)
    }

    pub(super) fn save(self, work: &Work) -> Result<()> {
        let changed = work.id.as_ref().filter(|_| work.stored.as_ref() != Some(&work.session));
        changed.map_or(Ok(()), |id| self.tx.save_session(id, &work.session, self.now))
    }

    /// The stories that bind the work, with the one that it is charged to first.
    pub(super) fn stories_of(self, work: &Work, named: Option<&StoryId>) -> Vec<StoryId> {
        let logged = work.activity.as_ref().and_then(|activity| activity.origin.story.clone());
        let derived = self.config.story_in(work.project.settings.as_ref().ok()).or(work.session.expected_story.clone());
        let mut seen = BTreeSet::new();
        let stories = [work.session.declared_story.clone(), derived, logged, named.cloned()].into_iter().flatten();
        stories.chain(work.session.former_stories.iter().cloned()).filter(|story| seen.insert(story.clone())).collect()
    }
}

impl Work {
    pub fn derived_family(&self) -> Family {
        self.session.launched_as.clone().unwrap_or_else(|| self.project.family())
    }

    pub fn family(&self) -> Family {
        self.session.named_family.clone().unwrap_or_else(|| self.derived_family())
    }

    pub fn families(&self) -> BTreeSet<Family> {
        [self.family(), self.derived_family()].into()
    }

    pub fn context(&self) -> Tokens {
        let current = self.activity.as_ref().filter(|activity| activity.at > self.session.compacted_at);
        current.map_or_default(|activity| activity.context)
    }

    /// What the session's own log says of its account and model, if it is of this vendor.
    pub fn demand(&self, vendor: Vendor) -> Demand {
        let own = self.activity.as_ref().filter(|activity| activity.origin.vendor == vendor);
        let logged = own.map_or_default(|activity| Demand::from(activity.origin.pool.clone()));
        Demand { session: self.id.clone(), priority: self.session.priority.min(self.highest_priority), ..logged }
    }

    /// Where the mirrors go, if the project has asked for them by having a settings file.
    pub fn mirror_folder(&self) -> Option<&std::path::Path> {
        self.project.has_file.then_some(&self.project.root)
    }
}
