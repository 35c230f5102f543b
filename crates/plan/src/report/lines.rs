//! The plan for people, as lines that are safe to show. `text` and `markdown` lay them out.

use std::collections::BTreeSet;

use rollout_base::fault::some_of;
use rollout_core::respond::moved_entry;
use rollout_expr::UNKNOWN;

use super::waves;
use crate::{
    diff,
    diff::Immutable,
    plan::{Action, Plan, ResourceChange, XrAction, in_natural_order},
    report::mask::Mask,
    words::{counted, printable},
};

pub struct Report {
    /// Why the plan can't be taken at its word. They come before all else.
    pub alerts: Vec<Section>,
    pub xr: String,
    /// It holds nothing that a user wrote.
    pub headline: String,
    /// What a reviewer must not miss.
    pub cautions: Section,
    pub details: Vec<Section>,
    pub notes: Section,
}

pub struct Section {
    /// It holds nothing that a user wrote.
    pub title: String,
    pub lines: Vec<Line>,
}

pub struct Line {
    pub mark: Mark,
    /// 0 for a resource, 1 for its fields, and 2 for the lines of a field.
    pub depth: usize,
    pub text: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    None,
    Added,
    Changed,
    Removed,
    Caution,
}

impl Mark {
    pub fn line(self, text: impl Into<String>) -> Line {
        Line { mark: self, depth: 0, text: text.into() }
    }
}

impl Section {
    pub fn new(title: &str, mark: Mark, texts: impl IntoIterator<Item = String>) -> Self {
        Self { title: title.to_owned(), lines: texts.into_iter().map(|it| mark.line(it)).collect() }
    }

    /// Masks and escapes each line, and makes several of one that has line breaks.
    fn make_safe(&mut self, secrets: &Mask) {
        for Line { mark, depth, text } in std::mem::take(&mut self.lines) {
            for (number, part) in printable(&secrets.text(&text)).split('\n').enumerate() {
                let (mark, depth) =
                    if number == 0 { (mark, depth) } else { (Mark::None, depth + 1) };
                self.lines.push(Line { mark, depth, text: part.trim_end().to_owned() });
            }
        }
    }
}

/// A key, a kind or a name, which must not pass for more lines than one.
pub fn one_line(text: &str) -> String {
    text.replace('\n', "\\n")
}

impl Report {
    pub fn new(plan: &Plan, mask: &Mask) -> Self {
        let mut details = waves::all(plan);
        details.extend(leftovers(plan));
        if plan.fatal.is_none() && !plan.is_change {
            details.push(Section::new("Teardown", Mark::None, teardown(plan)));
        }
        let mut report = Self {
            alerts: alerts(plan),
            xr: one_line(&printable(&mask.text(&plan.xr))),
            headline: headline(plan),
            cautions: Section::new(
                "Take care",
                Mark::Caution,
                of_the_xr(plan)
                    .chain(data_at_risk(plan))
                    .chain(recreations(plan))
                    .chain(plan.changes.iter().flat_map(cautions)),
            ),
            details,
            notes: Section::new("Notes", Mark::None, notes(plan)),
        };
        let sections = report.alerts.iter_mut().chain(&mut report.details);
        sections.chain([&mut report.cautions, &mut report.notes]).for_each(|it| it.make_safe(mask));
        report.details.retain(|section| !section.lines.is_empty());
        report
    }

    pub fn sections(&self) -> impl Iterator<Item = &Section> {
        self.alerts.iter().chain([&self.cautions]).chain(&self.details).chain([&self.notes])
    }

    /// What the forms that have no room for it must still tell.
    pub fn asides(&self) -> Vec<String> {
        let texts =
            |section: &Section| section.lines.iter().map(|it| it.text.clone()).collect::<Vec<_>>();
        let alerts = self.alerts.iter().filter(|alert| alert.title != FAILS);
        let alerts = alerts.flat_map(|alert| [vec![alert.title.clone()], texts(alert)].concat());
        alerts.chain(texts(&self.cautions)).chain(texts(&self.notes)).collect()
    }
}

const FAILS: &str = "The pipeline fails, so this plan stops early.";

fn alerts(plan: &Plan) -> Vec<Section> {
    let mut reasons: Vec<String> = (plan.skipped_steps.iter())
        .map(|skipped| format!("Step {} ({}) was not run.", skipped.step, skipped.function))
        .collect();
    if !reasons.is_empty() {
        let fate =
            if plan.is_change { "missing here, or shows as removed" } else { "missing here" };
        reasons.push(format!("What such a step composes is {fate}, unless --desired gives it."));
        reasons.push(
            "To run it, pass --functions FILE with its Function, or --function NAME=ADDRESS."
                .into(),
        );
    }
    reasons.extend(plan.unknowns.iter().cloned());
    let stuck = plan.never_created.len() + plan.never_changed.len() + plan.never_removed.len();
    if stuck > 0 {
        reasons
            .push(format!("The rollout stops, with {} left waiting.", counted(stuck, "resource")));
    }
    let alerts = [
        Section::new(FAILS, Mark::None, plan.fatal.clone()),
        Section::new("This plan is incomplete.", Mark::None, reasons),
    ];
    alerts.into_iter().filter(|alert| !alert.lines.is_empty()).collect()
}

fn headline(plan: &Plan) -> String {
    let summary = &plan.summary;
    let rare = [
        (summary.r#move, "to move"),
        (summary.replace, "to replace"),
        (summary.orphan, "to orphan"),
        (summary.abandon, "left behind"),
    ];
    let rare = rare.iter().filter(|it| it.0 > 0).map(|(count, words)| format!(", {count} {words}"));
    let changes = match plan.last_order() {
        0 if plan.incomplete => "no changes are known".to_owned(),
        0 if !plan.is_change => "it composes nothing".to_owned(),
        0 if !plan.lost_outputs.is_empty() => "no resource changes".to_owned(),
        0 => "no changes".to_owned(),
        waves => format!(
            "{} to create, {} to change, {} to remove{}, in {}",
            summary.create,
            summary.change,
            summary.remove,
            rare.collect::<String>(),
            counted(waves, "wave")
        ),
    };
    match (plan.xr_action, plan.lost_outputs.len()) {
        (Some(XrAction::Create), _) => format!("a new XR; {changes}"),
        (Some(XrAction::Remove), _) => format!("a deleted XR; {changes}"),
        (None, 0) => changes,
        (None, lost) => format!("{changes}, and {} lost", counted(lost, "output")),
    }
}

fn of_the_xr(plan: &Plan) -> impl Iterator<Item = String> {
    let deleted = (plan.xr_action == Some(XrAction::Remove))
        .then(|| "only the old files have this XR, and its deletion waits for no gate".to_owned());
    let lost = some_of(&plan.lost_outputs, 12);
    deleted.into_iter().chain((!lost.is_empty()).then(|| one_line(&format!("the XR loses {lost}"))))
}

fn data_at_risk(plan: &Plan) -> impl Iterator<Item = String> {
    let held: BTreeSet<&String> = plan.pauses.iter().flat_map(|pause| &pause.data).collect();
    let lost = plan.changes.iter().filter(|change| change.loses_data).map(|change| &change.key);
    let lists = [
        ("data is lost once someone approves that", in_natural_order(held.iter().copied())),
        ("data is lost with no approval", in_natural_order(lost.filter(|key| !held.contains(key)))),
        ("no step of ours is left to protect", in_natural_order(&plan.unprotected)),
    ];
    let lists = lists.into_iter().filter(|(_, keys)| !keys.is_empty());
    lists.map(|(what, keys)| one_line(&format!("{what}: {}", some_of(keys, 12))))
}

fn recreations(plan: &Plan) -> impl Iterator<Item = String> {
    let removed = plan.keys_with(|change| matches!(change.action, Action::Remove | Action::Orphan));
    let is_recreation = move |change: &&ResourceChange| {
        change.action == Action::Create
            && removed.contains(&change.key)
            && plan.resources.get(&change.key).is_some_and(|it| it.exists)
    };
    plan.changes.iter().filter(is_recreation).map(|change| {
        format!(
            "{} is deleted and then created again, since the pipeline leaves it out for a while",
            one_line(&change.key)
        )
    })
}

fn cautions(change: &ResourceChange) -> Vec<String> {
    let object = format!("{} {}", change.kind, change.name);
    let mut found = Vec::new();
    if let Some(new) = &change.renamed_to {
        let entry =
            moved_entry(&change.key, new).map(|it| format!("; to keep it, add to moved: {it}"));
        found.push(format!(
            "{} to {new} looks like a rename: this deletes the live object, {object}{}",
            change.key,
            entry.unwrap_or_default()
        ));
    }
    if change.action == Action::Replace && !change.is_job {
        found.push(format!("{} is replaced: this deletes the live object, {object}", change.key));
    }
    if change.action == Action::Abandon {
        found.push(format!(
            "{} changes its kind: {object} stays, and nothing manages it",
            change.key
        ));
    }
    for field in &change.fields {
        let why = match field.immutable {
            Some(Immutable::Rule) => "is immutable, so the update is refused; see replace",
            Some(Immutable::Description) => "can't change in place, by its CRD's description",
            None => continue,
        };
        found.push(format!("{}: {} {why}", change.key, diff::spell(&field.path)));
    }
    found.iter().map(|text| one_line(text)).collect()
}

fn leftovers(plan: &Plan) -> [Section; 4] {
    let keys =
        |keys| Some(one_line(&some_of(in_natural_order(keys), 50))).filter(|it| !it.is_empty());
    let never = in_natural_order(plan.never_created.keys()).into_iter();
    let never = never.map(|key| format!("{}: {}", one_line(key), plan.never_created[key]));
    let is_explained = !plan.never_created.is_empty()
        && plan.never_removed.is_empty()
        && plan.assumed_failed.is_empty();
    let unfinished = plan.unfinished.iter().filter(|_| !is_explained).cloned();
    [
        Section::new("Never created", Mark::Caution, never),
        Section::new("Never changed", Mark::Caution, keys(&plan.never_changed)),
        Section::new("Never removed", Mark::Caution, keys(&plan.never_removed)),
        Section::new("Never finishes", Mark::None, unfinished),
    ]
}

fn teardown(plan: &Plan) -> Vec<String> {
    match &plan.teardown[..] {
        [] => Vec::new(),
        [only] if only.len() == 1 => Vec::new(),
        [_] => vec![
            "All at once, in no order. enableDeletionSequencing orders it by the rules.".to_owned(),
        ],
        stages => (stages.iter().enumerate())
            .map(|(at, keys)| {
                one_line(&format!("{}. {}", at + 1, some_of(in_natural_order(keys), 12)))
            })
            .collect(),
    }
}

fn notes(plan: &Plan) -> Vec<String> {
    let recovering = plan.assumed_recovered.iter().map(|(key, state)| {
        format!("{} {state} now. The plan assumes that it recovers.", one_line(key))
    });
    let assumed = plan.assumptions.iter().map(|assumed| {
        let expression = assumed.expression.trim();
        format!("{} needs a status that only a provider can give:\n{expression}", assumed.field)
    });
    let warnings = plan.warnings.iter().map(|warning| format!("Warning: {warning}"));
    let placeholder = format!("{UNKNOWN}-");
    let fields = plan.changes.iter().flat_map(|change| &change.fields);
    let mut shown = fields.filter(|_| plan.is_change).filter_map(|field| field.new.as_ref());
    let legend = (shown.any(|value| value.to_string().contains(&placeholder)))
        .then(|| format!("{placeholder}… stands for a value that only a provider can give."));
    let tracked = one_line(&some_of(in_natural_order(&plan.newly_tracked), 6));
    let tracked = (!tracked.is_empty())
        .then(|| format!("function-rollout adds its own labels and annotations to {tracked}."));
    recovering
        .chain(tracked)
        .chain(plan.notes.iter().cloned())
        .chain(legend)
        .chain(assumed)
        .chain(warnings)
        .collect()
}
