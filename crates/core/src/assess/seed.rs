//! The first page of a group that the ledger doesn't know. It may ask for a gate again, and never
//! skips one.

use std::collections::BTreeMap;

use rollout_base::fault::Fault;
use rollout_wire::{Text, short_hash};

use super::{Assessment, Health, Member, PacedGroup, Standing, Tenancy};
use crate::{
    call::Call,
    common::id::ResourceId,
    input::Fleet,
    kube::{
        fleet_mark::FleetMark,
        ledger::{Change, Entry, GroupLedger, Ledger, Part},
        record::Admission,
    },
};

/// What a rollout record or a fleet mark from before the ledger says of a member.
pub struct Former {
    pub admission: Admission,
    pub has_settled: bool,
    pub has_passed: bool,
    /// An XR's author can forge a mark, which therefore spares nobody a gate.
    pub is_trusted: bool,
}

impl Former {
    pub fn of(mark: &FleetMark, fleet: &Fleet) -> Option<Self> {
        let mut admission = mark.admission.clone()?;
        admission.base = admission.base.map(|base| fleet.short_name(&base).to_string());
        Some(Self {
            admission,
            has_settled: mark.has_settled(),
            has_passed: mark.passed,
            is_trusted: false,
        })
    }
}

pub fn fill(call: &Call, assessment: &mut Assessment) -> Result<(), Fault> {
    let Assessment { groups, resources, order, .. } = assessment;
    let ledger = &call.memory.ledger;
    for group in groups.iter_mut().filter(|it| !ledger.groups.contains_key(&it.ledger_name)) {
        let graph = &order.of_updates().graph;
        call.budget.spend(graph.len() + 20 * group.members.len() * (1 + ledger.groups.len()))?;
        let is_after = graph.reach(group.members.iter().map(|member| member.id.0));
        let guards_others = ResourceId::each(resources).any(|(id, facts)| {
            is_after[id] && facts.in_turn().is_some_and(|it| it.standing == Standing::Outdated)
        });
        let former = |member: &Member| {
            let tracked = resources[member.id].tracked.as_deref()?;
            let admissions = &tracked.record.as_ref()?.groups;
            let admission =
                admissions.get(&*group.name).or(admissions.values().find(|it| it.gated))?.clone();
            let has_passed = tracked.progress.is_some_and(|it| it.passed);
            Some(Former {
                admission,
                has_settled: member.health.has_arrived(),
                has_passed,
                is_trusted: true,
            })
        };
        // A record without groups is from the time of a ledger, which has outdated the others.
        let is_recent = |it: &Member| {
            resources[it.id].tracked.iter().flat_map(|it| &it.record).any(|it| it.groups.is_empty())
        };
        let is_outdated = group.members.iter().any(is_recent);
        let formers: Vec<_> =
            group.members.iter().map(|it| former(it).filter(|_| !is_outdated)).collect();
        let mut seed = of_group(group, ledger, &formers, guards_others);
        // Without a record, an unready member may never have been ready.
        for member in
            group.members.iter().filter(|it| it.health == Health::Unready && !it.is_remarked)
        {
            let has_record = resources[member.id].tracked.iter().any(|it| it.record.is_some());
            if let Some(entry) = seed
                .members
                .get_mut(&member.key)
                .filter(|_| !has_record && member.live == member.wanted)
            {
                entry.since.get_or_insert(call.now);
            }
        }
        // A replacement may have deleted the canary, which then has the first claim to the stage.
        let has_canary = seed.members.values().any(|it| it.part.is_touched());
        let is_replaced = |it: &&Member| !has_canary && resources[it.id].is_replaceable;
        for member in group.members.iter().filter(is_replaced) {
            let entry = seed.members.get_mut(&member.key).filter(|_| member.live.is_none());
            entry
                .into_iter()
                .filter(|it| it.part == Part::Due)
                .for_each(|it| it.part = Part::Touched);
        }
        group.seed = Some(seed);
    }
    Ok(())
}

/// `guards_others` says that something after the group is outdated.
pub fn of_group(
    group: &PacedGroup,
    ledger: &Ledger,
    formers: &[Option<Former>],
    guards_others: bool,
) -> GroupLedger {
    let members = &group.members;
    let is_in_doubt = guards_others || members.iter().any(Member::is_outdated);
    let mut seed = renamed(members, ledger).unwrap_or_else(|| unfinished(members, formers));
    let goes_on = seed.change.is_some() || seed.members.values().any(|it| it.part == Part::Trial);
    for (member, former) in members.iter().zip(formers) {
        let is_proven = member.gets_first_marks || former.as_ref().is_some_and(|it| it.is_trusted);
        let is_on_trial =
            is_in_doubt && !is_proven && !member.is_outdated() && member.wanted.is_some();
        let part = match (&member.live, member.tenancy) {
            (None, _) => Part::Due,
            (Some(_), Tenancy::Troubled) if former.as_ref().is_some_and(|it| it.has_settled) => {
                Part::Excused
            }
            (Some(_), _) => Part::Carried,
        };
        let entry = if is_on_trial {
            Entry { target: member.wanted.clone(), part, ..Entry::default() }
        } else if goes_on && member.is_outdated() {
            Entry {
                base: member.live.clone(),
                target: member.wanted.clone(),
                part: Part::Due,
                ..Entry::default()
            }
        } else if let Some(live) = &member.live {
            Entry::at_rest(live.clone())
        } else {
            continue;
        };
        seed.members.entry(member.key.clone()).or_insert(entry);
    }
    seed
}

/// What the ledger knows of the members under another group's name. Their gates start again.
fn renamed(members: &[Member], ledger: &Ledger) -> Option<GroupLedger> {
    let shared = |group: &&GroupLedger| {
        members.iter().filter(|it| group.members.contains_key(&it.key)).count()
    };
    let source = ledger.groups.values().max_by_key(shared).filter(|it| shared(it) > 0)?;
    let mut entries = source.members.clone();
    for entry in entries.values_mut().filter(|it| it.part.is_staged()) {
        entry.part = Part::Trial;
    }
    Some(GroupLedger { starts: source.starts, members: entries, ..GroupLedger::default() })
}

/// The members of the change that the marks show to be unfinished, if there is one.
fn unfinished(members: &[Member], formers: &[Option<Former>]) -> GroupLedger {
    let marked =
        || members.iter().zip(formers).filter_map(|(member, it)| Some((member, it.as_ref()?)));
    let admitted = || marked().filter(|(_, it)| it.admission.scope.is_some());
    let Some((_, latest)) = admitted().max_by_key(|(_, it)| it.admission.change) else {
        return GroupLedger::default();
    };
    let Admission { change: number, since, .. } = latest.admission;
    let updated = || admitted().filter(|(_, it)| it.admission.change == number);
    let scopes = || updated().filter_map(|(_, it)| it.admission.scope.as_ref());
    let has_passed = updated().any(|(_, it)| it.has_passed);
    let has_reached_all = scopes().any(|scope| scope.left == "0")
        || marked().filter(|(_, it)| it.admission.change >= number).count() == members.len();
    let is_on_trial = |it: &Former| {
        it.admission.gated
            && !it.has_passed
            && it.admission.change >= since
            && !(has_passed && it.admission.change == number)
    };
    if has_reached_all
        && updated().all(|(_, it)| it.has_settled)
        && !marked().any(|(_, it)| is_on_trial(it))
    {
        return GroupLedger::default();
    }

    // The digest shows whether the members still have the targets that they had then.
    let is_updated = |it: &Former| it.admission.change == number && it.admission.scope.is_some();
    let in_scope = members
        .iter()
        .zip(formers)
        .filter(|(member, it)| member.is_outdated() || it.as_ref().is_some_and(is_updated));
    let targets: Vec<&str> =
        in_scope.flat_map(|(it, _)| [&*it.key, it.wanted.as_deref().unwrap_or_default()]).collect();
    let digest = short_hash(&targets, 10);
    let goes_on = !latest.is_trusted || scopes().any(|scope| scope.digest == digest);
    let entry = |(member, former): (&Member, &Former)| {
        let part = match former.admission.stage {
            None if member.tenancy != Tenancy::Ordinary => Part::Excused,
            Some(_) if goes_on && is_updated(former) => Part::Trial,
            _ => Part::Carried,
        };
        let base = former.admission.base.as_deref().map(Text::from);
        (member.key.clone(), Entry { base, target: member.live.clone(), part, ..Entry::default() })
    };
    let members: BTreeMap<_, _> =
        marked().filter(|(_, it)| it.admission.change >= since).map(entry).collect();
    let forced = latest.is_trusted && goes_on && has_passed;
    let change = Some(Change { id: digest, size: targets.len() / 2, forced, ..Change::default() });
    GroupLedger { members, change: change.filter(|_| forced), ..GroupLedger::default() }
}
