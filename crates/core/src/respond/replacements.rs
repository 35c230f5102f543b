//! Notes what a replacement goes by, and suggests `replace` where an update is refused.

use rollout_base::fault::{Fault, clip};
use rollout_wire::{Document, FieldPath, ObjectCondition, Resource, WriteError};
use serde_json::Value as Json;

use super::{Outcome, words::literal_selector};
use crate::{
    assess::Facts,
    call::Call,
    common::id::ResourceId,
    decide::{Action, Decision},
    kube::{
        effect, immutable, names,
        replacement::{Values, lagging},
    },
    render::Composed,
};

const SHOWN: usize = 3;
/// What Upjet's connectors and the API server say. It only ever brings a suggestion.
const REFUSALS: [&str; 3] = ["requires replacing", "prevent_destroy", "immutable"];

pub fn write_notes(call: &Call, outcome: &mut Outcome) -> Result<(), Fault> {
    for resource in outcome.roster.resources.iter_mut().filter(|it| it.is_replaceable()) {
        let when = resource.replaceable.as_ref().map_or(&[][..], |it| &it.when);
        if let Some(body) = resource.wanted.as_mut().map(Resource::body_mut) {
            let note = Values::of(body, when).to_annotation();
            call.budget.emit(note.len())?;
            // A body that has no room for it is held, or has been refused already.
            let _ = body.set(&["metadata", "annotations", names::REPLACE], note);
            call.bound_memory(body);
        }
    }
    Ok(())
}

/// Makes a held body agree with the cloud. It then has no revision, and its note has the old values, so
/// the next call finds the same replacement due.
pub fn take_back(
    resource: &Composed,
    facts: &Facts,
    held: &mut Document,
) -> Result<(), WriteError> {
    let Some((live, replaceable)) = resource.live.zip(resource.replaceable.as_ref()) else {
        return Ok(());
    };
    for field in facts.replacement.iter().flat_map(|it| &it.unapplied) {
        field.take_back(live, held)?;
    }
    let note = Values::of(held, &replaceable.when).to_annotation();
    held.remove(&["metadata", "annotations", names::REVISION])?;
    held.set(&["metadata", "annotations", names::REPLACE], note)
}

/// The warnings for updates that seem to change an immutable field.
pub fn suggestions(call: &Call, outcome: &Outcome) -> Vec<String> {
    let Outcome { roster, assessment, decisions, .. } = outcome;
    let is_sent = |id: &ResourceId| {
        matches!(decisions.resources[*id], Decision::InSync | Decision::Go(Action::Update))
    };
    let suggest = |(id, resource): (ResourceId, &Composed)| {
        let facts = &assessment.resources[id];
        let by_api_server = assessment.controls.has_refusals.then(|| of_api_server(call, resource));
        by_api_server.flatten().or_else(|| of_provider(resource, facts))
    };
    roster.iter().filter(|(id, _)| is_sent(id)).filter_map(suggest).take(SHOWN).collect()
}

fn of_api_server(call: &Call, resource: &Composed) -> Option<String> {
    let (live, wanted, key) = (resource.live?, resource.wanted_body()?, clip(&resource.key, 80));
    let mut fields = immutable::fields(live).into_iter();
    if let Some(field) = fields.find(|it| effect::alters(live, wanted, &call.xr, it, false)) {
        return Some(format!(
            "Kubernetes can't change {field} of {key}; to delete it and create it again, {}",
            entry(&resource.key, &[])
        ));
    }
    // Crossplane tells the cause only in an event.
    let synced = call.xr.condition("Synced")?;
    let mut named = synced.field("message").strip_prefix("Unsynced resources:")?.split([' ', ',']);
    named.any(|it| it == &*resource.key).then(|| {
        format!(
            "the API server refuses the update of {key}; if the XR's events say that a field is \
             immutable, {}",
            entry(&resource.key, &["PATH".to_owned()])
        )
    })
}

fn of_provider(resource: &Composed, facts: &Facts) -> Option<String> {
    let live = resource.live.filter(|live| facts.reports_failure && says_immutable(live))?;
    let record = facts.tracked.as_ref().and_then(|tracked| tracked.record.as_ref());
    let fields = record.map(|record| lagging(live, &record.mirrored)).unwrap_or_default();
    let is_known =
        |field: &FieldPath| immutable::fields(live).iter().any(|it| it.overlaps(field.segments()));
    let how = match &fields[..] {
        [] => format!(
            "delete it, and for later changes {}",
            entry(&resource.key, &["PATH".to_owned()])
        ),
        _ if fields.iter().any(is_known) => entry(&resource.key, &[]),
        _ => entry(&resource.key, &fields.iter().map(FieldPath::to_string).collect::<Vec<_>>()),
    };
    Some(format!(
        "the provider of {} refuses to change a field; to get a new object, {how}",
        clip(&resource.key, 80)
    ))
}

fn says_immutable(live: &Document) -> bool {
    let mut failures = live.conditions().filter(ObjectCondition::is_false);
    failures.any(|it| REFUSALS.iter().any(|words| it.field("message").contains(words)))
}

fn entry(key: &str, when: &[String]) -> String {
    let when =
        if when.is_empty() { String::new() } else { format!(", when: {}", Json::from(when)) };
    format!("add to replace: {{match: [{}]{when}}}", Json::from(literal_selector(key)))
}
