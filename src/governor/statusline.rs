//! Takes the quota figures from Claude Code's status line, once for each reply.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Governor, Step};
use crate::model::*;
use crate::policy::{Demand, Verdict};
use crate::probes::statusline::StatusLine;
use crate::store::Activity;

const USED_REPLIES: &str = "statusline";
/// An older reply dates nothing, so it need not be remembered.
const OLDEST_REPLY: Span = Span::hours(6);
/// Well under the gap that confirms a reset, so that no doubt about a date within it can confirm one.
const MOMENT: Span = Span::minutes(2);

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct UsedReply {
    at: Time,
    tokens: i64,
}

type UsedReplies = BTreeMap<SessionId, UsedReply>;

impl Governor {
    /// Records the figures if they are new, and says how the session's quota stands.
    pub fn status_line(&self, input: &[u8]) -> Result<Verdict> {
        let line = &StatusLine::parse(input);
        let tail = line.log().map(|log| self.unread_tail(Vendor::Anthropic, log)).transpose()?.flatten();
        if tail.is_none() {
            let unchanged = self.read(|step| match step.unused_reply(line)? {
                Some(_) => Ok(None),
                None => step.session_verdict(line).map(Some),
            })?;
            if let Some(verdict) = unchanged {
                return Ok(verdict);
            }
        }
        self.write(|step| {
            tail.map(|tail| step.ingest(tail)).transpose()?;
            if let Some((reply, observations)) = step.unused_reply(line)? {
                step.tx.edit(USED_REPLIES, |used: &mut UsedReplies| {
                    used.retain(|_, reply| step.now - reply.at < OLDEST_REPLY);
                    Ok(used.insert(reply.origin.session, UsedReply { at: reply.at, tokens: reply.context.0 }))
                })?;
                step.observe(Vendor::Anthropic, observations)?;
            }
            step.session_verdict(line)
        })
    }
}

impl Step<'_> {
    fn newest_reply(self, line: &StatusLine) -> Result<Option<Activity>> {
        let activity = line.session().map(|session| self.tx.activity(&session)).transpose()?.flatten();
        Ok(activity.filter(|activity| activity.origin.vendor == Vendor::Anthropic))
    }

    /// The logged reply that the figures came with, and the figures under its date, unless it has dated some before.
    fn unused_reply(self, line: &StatusLine) -> Result<Option<(Activity, Vec<Observation>)>> {
        let Some(reply) = self.newest_reply(line)? else { return Ok(None) };
        let age = self.now - reply.at;
        // The log and the status line can each be a reply ahead of the other. The token counts tell.
        let is_theirs = line.reply_tokens().map_or(age < MOMENT, |tokens| tokens == reply.context);
        // A reply is logged a block at a time, so its time can creep.
        let is_used = (self.tx.load_or_default::<UsedReplies>(USED_REPLIES)?.get(&reply.origin.session))
            .is_some_and(|used| reply.at <= used.at || used.tokens == reply.context.0 && reply.at - used.at < MOMENT);
        let pool = &reply.origin.pool;
        let counts = is_theirs && !is_used && age < OLDEST_REPLY && pool.billing == Billing::Subscription;
        let observations = line.observations(reply.at, pool.account.clone());
        Ok((counts && !observations.is_empty()).then_some((reply, observations)))
    }

    fn session_verdict(self, line: &StatusLine) -> Result<Verdict> {
        let demand = self.newest_reply(line)?.map_or_default(|reply| Demand::from(reply.origin.pool));
        let mut verdict = self.view_quota(Vendor::Anthropic, |quota, world| quota.verdict(&demand, world))?;
        verdict.windows.retain(|window| window.binds(demand.model.as_ref()) != Some(false));
        Ok(verdict)
    }
}
