//! Writes a pull request's comment from the server's report and the Proposals that it names.
//!
//! Room is given in the order of what a reviewer needs: each part's row and its destructive changes, and then the
//! plans' texts. A plan that gets no row is not shown, and so no review approves it.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use super::{
    markdown::{block, code, prose},
    world::{Cluster, Outcome, Site},
};
use crate::{
    api::{
        proposal::ProposalStatus,
        repository::{Detail, ForgeKind, Part, PartKind, PartState, PullReport, PullRequests, PullState},
        stack::PlanStatus,
    },
    proposal::HOW_TO_RETRY,
    text,
};

/// Kept free for the sentences about what is left out.
const RESERVE_BYTES: usize = 500;
const LEAST_TEXT_BYTES: usize = 2000;
const REMARK_BYTES: usize = 3000;

pub(super) struct Written {
    pub body: String,
    /// The id of each plan that a review could approve, by its Stack.
    pub plans: BTreeMap<String, String>,
}

struct Section<'a> {
    part: &'a Part,
    paragraphs: Vec<String>,
    /// The Secret with the plan's text, and the plan's id.
    text: Option<(String, String)>,
}

/// How the comment begins. With its author, this tells it from all others.
pub(super) fn marker(title: &str) -> String {
    format!("<!-- terrace: {title} -->")
}

/// GitHub takes 65,536 characters. The others take more than anyone would read.
fn most_bytes(forge: ForgeKind) -> usize {
    if forge == ForgeKind::GitHub { 65_000 } else { 250_000 }
}

/// There is none if a Proposal has moved on since the report was made.
pub(super) async fn write<G, F, C: Cluster>(
    site: &Site<'_, G, F, C>,
    report: &PullReport,
    pushes: u32,
) -> Outcome<Option<Written>> {
    let Some(settings) = &site.spec.pull_requests else { return Ok(None) };
    let (opening, closing) = (opening(&site.title(), report, pushes), closing(settings, report));
    let mut room = most_bytes(settings.forge).saturating_sub(opening.len() + closing.len() + RESERVE_BYTES);

    let (mut rows, mut sections) = (Vec::new(), Vec::new());
    for part in &report.parts {
        let mut found = ProposalStatus::default();
        if !part.proposal.is_empty() {
            let Some(status) = site.cluster.proposal(&part.proposal).await?.filter(|status| is_of(status, part)) else {
                return Ok(None);
            };
            found = status;
        }
        let (row, section) = (row(part), section(part, &found, settings.detail, site.namespace));
        let size =
            row.len() + 1 + heading(part).len() + section.paragraphs.iter().map(|it| it.len() + 2).sum::<usize>() + 2;
        let Some(left) = room.checked_sub(size) else { break };
        room = left;
        rows.push(row);
        sections.push(section);
    }
    add_texts(site, &mut sections, room).await?;

    let mut paragraphs = vec![opening];
    if !rows.is_empty() {
        paragraphs.push(format!("| | Result | Changes | Plan |\n|---|---|---|---|\n{}", rows.join("\n")));
    }
    if rows.len() < report.parts.len() {
        paragraphs.push(format!(
            "**{} more do not fit here**, and no review approves those. `kubectl get repositories.terrace.dev {} -n {} -o yaml` lists them.",
            report.parts.len() - rows.len(),
            site.name,
            site.namespace
        ));
    }
    for Section { part, paragraphs: own, .. } in sections.iter().filter(|section| !section.paragraphs.is_empty()) {
        paragraphs.push(heading(part));
        paragraphs.extend_from_slice(own);
    }
    paragraphs.extend(Some(closing).filter(|closing| !closing.is_empty()));
    let approvable = sections.iter().map(|section| section.part).filter(|part| can_be_approved(report, part));
    Ok(Some(Written {
        body: paragraphs.join("\n\n"),
        plans: approvable.map(|part| (part.name.clone(), part.plan.clone())).collect(),
    }))
}

fn can_be_approved(report: &PullReport, part: &Part) -> bool {
    let is_planned = matches!(part.state, PartState::Asks | PartState::Allowed) && !part.plan.is_empty();
    report.state == PullState::Open && part.kind == PartKind::Stack && is_planned
}

fn is_of(status: &ProposalStatus, part: &Part) -> bool {
    match &status.plan {
        Some(plan) => part.state != PartState::Failed && (part.plan.is_empty() || plan.id == part.plan),
        None => part.state == PartState::Failed,
    }
}

fn opening(title: &str, report: &PullReport, pushes: u32) -> String {
    let commit = code(&format!("{:.7}", report.head));
    let subject = match report.state {
        PullState::Open => format!("Commit {commit}, merged into its base"),
        PullState::Merged => format!("Merged at commit {commit}"),
        PullState::Closed => format!("Nothing of commit {commit} was applied"),
    };
    let mut opening = format!(
        "{}\n<!-- push {pushes} -->\n### Terrace: {}\n\n{subject} · {}",
        marker(title),
        report.summary,
        code(title)
    );
    for note in &report.notes {
        opening = format!("{opening}\n\n{}", prose(note, REMARK_BYTES));
    }
    opening
}

fn closing(settings: &PullRequests, report: &PullReport) -> String {
    let asks = |part: &Part| part.state == PartState::Asks && can_be_approved(report, part);
    match (report.parts.iter().any(asks), settings.reviews_approve) {
        (false, _) => String::new(),
        (true, true) => "An approving review by a writer other than the author approves exactly the plans that this comment \
                         shows at that moment. They are applied after the merge. Another push, another plan or an edit of \
                         this comment voids that, and the Stack then asks."
            .into(),
        (true, false) => "After the merge, a plan that needs approval waits for `terrace approve`.".into(),
    }
}

fn heading(part: &Part) -> String {
    format!("#### {} {}", part.kind, code(&part.name))
}

fn row(part: &Part) -> String {
    let result = match part.state {
        PartState::Denied => "**Denied**",
        PartState::Failed => "**Failed**",
        PartState::Asks => "**Needs approval**",
        PartState::Allowed => "Allowed",
        PartState::Applied if part.kind == PartKind::Release => "Deployed",
        PartState::Applied => "Applied",
        PartState::Waiting => "Waiting",
        PartState::Running => "Under way",
        PartState::NotPlanned => "Not planned",
        PartState::Unchanged => "No changes",
    };
    let changes = if part.is_destructive { format!("**{}**", part.changes) } else { part.changes.clone() };
    let plan = if part.plan.is_empty() || part.kind == PartKind::Release { String::new() } else { code(&part.plan) };
    format!("| {} {} | {result} | {changes} | {plan} |", part.kind, code(&part.name))
}

fn section<'a>(part: &'a Part, found: &ProposalStatus, detail: Detail, namespace: &str) -> Section<'a> {
    let (mut paragraphs, no_plan) = (Vec::new(), PlanStatus::default());
    let plan = found.plan.as_ref().unwrap_or(&no_plan);
    if !part.approved_by.is_empty() {
        paragraphs.push(format!("Approved by {}.", code(&part.approved_by)));
    }
    paragraphs.extend(Some(part.note.clone()).filter(|note| !note.is_empty()));
    let short = |text: &str| code(&text::shorten(text, 300));
    let mut losses: Vec<String> =
        plan.destructive.iter().map(|it| format!("- **{}** {}", it.action, short(&it.address))).collect();
    losses.extend(plan.destructive_omitted.map(|more| format!("- and {more} more")));
    paragraphs.extend((!losses.is_empty()).then(|| losses.join("\n")));
    if !found.jobs.is_empty() {
        let jobs: Vec<String> = found.jobs.iter().map(|job| format!("1. {}", short(job))).collect();
        paragraphs.push(format!("These Jobs would run:\n\n{}", jobs.join("\n")));
    }
    // A Release's refusal quotes the API server, which may quote a value.
    if !plan.held_by.is_empty() && (detail == Detail::Full || part.kind == PartKind::Stack) {
        let verb = if part.state == PartState::Denied { "Denied" } else { "Held" };
        paragraphs.push(format!("{verb} by {}.", code(&text::shorten(&plan.held_by, 1000))));
    }
    if detail == Detail::Summary {
        let target = if part.proposal.is_empty() {
            format!("{}/{}", part.kind, part.name)
        } else {
            format!("proposal/{}", part.proposal)
        };
        let advice = format!("{} says why.", code(&format!("terrace status {}", target.to_lowercase())));
        paragraphs.extend((!part.message.is_empty()).then_some(advice));
        return Section { part, paragraphs, text: None };
    }

    let message =
        found.conditions.first().filter(|_| part.state == PartState::Failed).map_or(&part.message, |it| &it.message);
    let objections = plan.objections.iter().map(|it| format!("Check {}: {}", it.check, it.message));
    let upgrades =
        plan.provider_upgrades.iter().map(|it| format!("{} goes from {} to {}.", it.provider, it.from, it.to));
    let warnings = plan.failed_checks.iter().chain(&plan.warnings).cloned();
    let remarks: Vec<String> = objections.chain(upgrades).chain(warnings).collect();
    let (error, advice) = message.split_at(message.rfind(HOW_TO_RETRY).unwrap_or(message.len()));
    let all = [error.trim().to_string(), advice.to_string(), remarks.join("\n")];
    paragraphs.extend(all.iter().filter(|text| !text.is_empty()).map(|text| prose(text, REMARK_BYTES)));
    // The text takes the place of this, if there is room.
    paragraphs.extend(plan.secret.is_some().then(|| format!("The text is left out. {}", how_to_read(part, namespace))));
    Section { part, paragraphs, text: plan.secret.clone().map(|secret| (secret, plan.id.clone())) }
}

fn how_to_read(part: &Part, namespace: &str) -> String {
    format!("To read all of it, run {}.", code(&format!("terrace plan proposal/{} -n {namespace}", part.proposal)))
}

/// Each text gets an equal share of the room that is left, and a short one leaves its share to those after it.
async fn add_texts<G, F, C: Cluster>(
    site: &Site<'_, G, F, C>,
    sections: &mut [Section<'_>],
    mut room: usize,
) -> Outcome<()> {
    let mut waiting = sections.iter().filter(|section| section.text.is_some()).count();
    for section in sections {
        let Some((secret, id)) = &section.text else { continue };
        let share = (room / waiting).max(LEAST_TEXT_BYTES);
        waiting -= 1;
        if share > room {
            break;
        }
        let Some(text) = site.cluster.plan_text(secret, id).await? else { continue };
        room += section.paragraphs.pop().map_or(0, |stand_in| stand_in.len() + 2);
        let wrap = |shown: &str, is_whole: bool| {
            let (what, open) = (
                if section.part.kind == PartKind::Stack { "plan" } else { "diff" },
                if section.part.is_destructive { " open" } else { "" },
            );
            let rest = if is_whole {
                String::new()
            } else {
                format!("It is cut short here. {}\n\n", how_to_read(section.part, site.namespace))
            };
            format!("<details{open}><summary>The {what}</summary>\n\n{shown}\n\n{rest}</details>")
        };
        let (shown, is_whole) = block(&text, share.saturating_sub(wrap("", false).len() + 2));
        let paragraph = wrap(&shown, is_whole);
        room = room.saturating_sub(paragraph.len() + 2);
        section.paragraphs.push(paragraph);
    }
    Ok(())
}
