//! Warns of selectors that should pace or protect something, and match nothing.

use std::slice;

use rollout_base::{
    fault::{Fault, quote},
    limits::Exhausted,
    pattern::Pattern,
};

use crate::{
    call::Call,
    input::{Form, Group, Members, Selector},
    render::Roster,
};

pub fn warn(call: &mut Call, roster: &Roster) -> Result<(), Fault> {
    let input = call.input;
    let mut lists = vec![("preventRemoval".to_owned(), &input.prevent_removal, "protects")];
    // What a group does for its members, once something relies on it. Outer groups come first.
    let mut duties = vec![None; input.groups.len()];
    pass_on(&input.prevent_removal, "protects", &mut duties);
    for (at, group) in input.groups.iter().enumerate().rev() {
        let duty = group.pacing.as_ref().map(|_| "paces").or(duties[at]);
        if let (Form::Members(members), Some(duty)) = (&group.form, duty) {
            pass_on(members, duty, &mut duties);
            lists.push((format!("{}.members", group.place), members, duty));
        }
    }
    for (place, selectors, duty) in lists {
        for (at, selector) in selectors.iter().enumerate() {
            if let Selector::Pattern(pattern) = selector
                && roster.select(slice::from_ref(selector), call.budget)?.is_empty()
                && !may_match_later(call, pattern)?
            {
                call.warnings.insert(format!(
                    "{place}[{at}]: {} matches no resource, so it {duty} nothing; correct it, or remove it",
                    quote(pattern.source())
                ));
            }
        }
    }
    Ok(())
}

fn pass_on(selectors: &[Selector], duty: &'static str, duties: &mut [Option<&'static str>]) {
    for selector in selectors {
        if let Selector::Group(inner) = selector {
            duties[*inner].get_or_insert(duty);
        }
    }
}

/// Whether the input has an entry for it, which is switched off or scaled down.
fn may_match_later(call: &Call, pattern: &Pattern) -> Result<bool, Exhausted> {
    let input = call.input;
    let resources = input.resources.iter().map(|entry| &entry.name);
    for name in resources.chain(input.rollout_kinds.iter().map(|entry| &entry.name)) {
        if pattern.matches(name, call.budget)? {
            return Ok(true);
        }
    }
    call.budget.spend(input.groups.len())?;
    for group in input.groups.iter().filter_map(Group::replicated) {
        let numbered = match &group.members {
            Members::Counted(counted) => counted.name_pattern.fixed(),
            Members::ForEach(_) => None,
        };
        let may_match = match (numbered, pattern.literal()) {
            _ if !group.members.shape().may_match(pattern) => false,
            (None, _) => true,
            (Some(names), Some(key)) => names.index_of(key).is_some(),
            (Some(names), None) => {
                let mut samples = (1..=100).map(|n| pattern.matches(&names.key(n), call.budget));
                samples.find(|matches| !matches!(matches, Ok(false))).unwrap_or(Ok(false))?
            }
        };
        if may_match {
            return Ok(true);
        }
    }
    Ok(false)
}
