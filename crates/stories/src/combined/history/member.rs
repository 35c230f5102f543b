//! How far one live resource is with the last update that it got.

use rollout_core::kube::names;
use serde_json::Value as Json;

use crate::combined::{
    checks::Round,
    composition::Template,
    oracle::{Objects, Oracle, TEMPLATE_KEY, settings_path},
    status::{failures, generation, is_healthy, is_sequenced, reported_generation},
};

/// The settings that an edit can change, under a kind's place for them.
const FIELDS: [&str; 5] = ["/version", "/peer", "/tier", "/labels/team", "/tags/Team"];

/// The values of [`FIELDS`]. It stands in for a revision, and is the same for a whole group.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Edition([Json; 5]);

impl Edition {
    /// `None` if the version has drifted. It leaves out what a later step writes, which is not paced.
    pub fn of(oracle: &Oracle, key: &str, object: &Json) -> Option<Self> {
        let (_, component) = oracle.component(key)?;
        let settings =
            settings_path(component.kind).iter().fold(object, |json, field| &json[field]);
        let [version, peer, mut tier, mut team, mut tag] =
            FIELDS.map(|field| settings.pointer(field).cloned().unwrap_or_default());
        if component.template != Some((Template::Followed, component.our_step())) {
            tier.take();
        }
        if oracle.composition.labels_step != Some(component.our_step()) {
            team.take();
            tag.take();
        }
        version.as_str()?.starts_with('v').then_some(Self([version, peer, tier, team, tag]))
    }

    /// `None` if the key is not wanted, or its body waits for something.
    pub fn wanted(oracle: &Oracle, key: &str, seen: &Objects) -> Option<Self> {
        let (_, component) = oracle.component(key).filter(|_| oracle.wants(key))?;
        let edition = Self::of(oracle, key, &oracle.body(key, seen)?)?;
        let lacks_template = match component.template {
            Some((Template::Composed, _)) => !seen.contains_key(TEMPLATE_KEY),
            Some((Template::Followed, _)) => oracle.fetched.is_none(),
            _ => false,
        };
        let lacks_peer = component.reads_live_state() && edition.0[1].is_null();
        (!lacks_template && !lacks_peer).then_some(edition)
    }
}

#[derive(Clone, Default)]
#[expect(clippy::struct_excessive_bools, reason = "independent facts")]
pub struct Member {
    pub edition: Edition,
    /// As the present reconcile has it.
    pub wanted: Option<Edition>,
    /// It got its edition by an update, and not at its creation.
    pub was_updated: bool,
    /// The function may have seen it settled.
    pub has_settled: bool,
    /// It has reported a failure since it got its edition.
    pub has_failed: bool,
    /// A lagging cache has shown it otherwise than it was.
    pub is_in_doubt: bool,
    /// To its record, since its revision came.
    pub writes: usize,
    generation: f64,
    /// The changed fields that the provider mirrored, with their old values.
    mirrored: Vec<(&'static str, Json)>,
}

impl Member {
    pub fn is_current(&self) -> bool {
        self.wanted.as_ref() == Some(&self.edition)
    }

    pub fn is_outdated(&self) -> bool {
        self.wanted.is_some() && !self.is_current()
    }

    pub(super) fn look(&mut self, oracle: &Oracle, key: &str, seen: &Objects, live: &Json) {
        self.wanted = Edition::wanted(oracle, key, seen);
        self.is_in_doubt |= seen[key] != *live;
        let pacing = oracle.component(key).and_then(|(_, component)| component.pacing);
        let (spec, cloud) = (&live["spec"]["forProvider"], &live["status"]["atProvider"]);
        let shows_change = if pacing.is_some_and(|it| it.has_updated_when) {
            cloud["version"] == spec["version"]
        } else {
            self.mirrored.iter().all(|(field, old)| cloud.pointer(field) != Some(old))
        };
        // A restore lowers the generation.
        let landed = self.generation.min(generation(live));
        self.has_settled |= is_healthy(live)
            && reported_generation(live).is_none_or(|it| it >= landed)
            && shows_change;
        self.has_failed |= !failures(live).is_empty();
    }

    /// `None` for a key of no component.
    pub(super) fn after(key: &str, round: &Round) -> Option<Self> {
        let new = &round.after[key];
        round.oracle.component(key)?;
        let landed = Self {
            edition: Edition::of(round.oracle, key, new).unwrap_or_default(),
            generation: generation(new),
            is_in_doubt: round.is_stale(key),
            ..Self::default()
        };
        let Some(member) = round.history.members.get(key) else {
            return Some(Self {
                is_in_doubt: landed.is_in_doubt || round.leftovers.contains_key(key),
                ..landed
            });
        };
        let old = &round.before[key];
        if round.updated.iter().any(|it| it == key) {
            return Some(Self {
                was_updated: true,
                mirrored: if revision(new).is_null() { Vec::new() } else { mirrored(old, new) },
                is_in_doubt: landed.is_in_doubt
                    || revision(old) == revision(new) && member.is_in_doubt,
                ..landed
            });
        }
        let mut member = member.clone();
        if revision(old) != revision(new) {
            // An edit to the rules has begun or ended its tracking.
            member.mirrored.clear();
            member.writes = 0;
        } else if round.is_applied(key) && member.is_current() {
            member.is_in_doubt &=
                round.is_stale(key) || !is_sequenced(&round.cluster.xr) || !is_finished(old);
        }
        member.writes += usize::from(is_record_written(old, new));
        Some(member)
    }
}

/// Whether a write changed the record of the revision that the object already had.
pub fn is_record_written(old: &Json, new: &Json) -> bool {
    let differs = |map: &str, mark: &str| old["metadata"][map][mark] != new["metadata"][map][mark];
    revision(old) == revision(new)
        && (differs("labels", names::PROGRESS) || differs("annotations", names::RECORD))
}

fn revision(live: &Json) -> &Json {
    &live["metadata"]["annotations"][names::REVISION]
}

fn mirrored(old: &Json, new: &Json) -> Vec<(&'static str, Json)> {
    let changed = |field| {
        let (before, after) = (
            old["spec"]["forProvider"].pointer(field)?,
            new["spec"]["forProvider"].pointer(field)?,
        );
        let is_mirrored = old["status"]["atProvider"].pointer(field) == Some(before);
        (is_mirrored && before != after).then(|| (field, before.clone()))
    };
    FIELDS.into_iter().filter_map(changed).collect()
}

/// Whether its controller has nothing left to do.
fn is_finished(live: &Json) -> bool {
    let (spec, cloud) = (&live["spec"]["forProvider"], &live["status"]["atProvider"]);
    is_healthy(live)
        && reported_generation(live).is_none_or(|reported| reported >= generation(live))
        && FIELDS.iter().all(|field| spec.pointer(field) == cloud.pointer(field))
}
