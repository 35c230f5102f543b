//! Looks up the objects that have left the XR, but not the cluster.

use std::collections::{BTreeMap, BTreeSet};

use rollout_base::fault::Fault;
use rollout_wire::{Document, GroupKind, Text};

use super::{Creation, RemovalNode, Role};
use crate::{
    call::Call,
    common::id::ResourceId,
    kube::{
        moved::MoveNote,
        names, order_marks,
        order_marks::{OrderMarks, TypeMeta},
        query::{Purpose, Query},
        recognize::{address, is_owned_by},
    },
    render::{Body, Composed, Roster},
};

pub struct Leftover {
    pub key: Text,
    /// Only messages read this.
    pub object: Document,
}

pub struct Finder<'r> {
    roster: &'r Roster<'r>,
    step: &'r str,
    xr: Document,
    searched: BTreeSet<GroupKind>,
    found: Vec<(Leftover, OrderMarks)>,
}

impl<'r> Finder<'r> {
    pub fn new(call: &Call, roster: &'r Roster, step: &'r str) -> Self {
        Self { roster, step, xr: call.xr.clone(), searched: BTreeSet::new(), found: Vec::new() }
    }

    /// Asks for every kind that a marked resource has, or has noted. Returns whether all are answered.
    pub fn require_all(&mut self, call: &mut Call, nodes: &[RemovalNode]) -> Result<bool, Fault> {
        let noted = nodes.iter().flat_map(|node| &node.live_marks.kinds);
        let live = nodes.iter().map(|node| &node.kind).filter(|(_, kind)| !kind.is_empty());
        // A live object's version wins, since a noted one may be served no longer.
        let kinds: BTreeMap<GroupKind, &TypeMeta> =
            noted.chain(live).map(|it| (group_kind(it), it)).collect();
        let mut is_answered = true;
        for kind in kinds.into_values() {
            let answer = call.require(self.query(call, kind)?);
            is_answered &= answer.is_some();
            self.search(call, kind, answer)?;
        }
        Ok(is_answered)
    }

    /// `reads` has the chains that come from reads.
    pub fn creations(
        &mut self,
        call: &Call,
        nodes: &[RemovalNode],
        reads: &BTreeSet<Text>,
        former_keys: &BTreeMap<ResourceId, Text>,
    ) -> Result<Vec<Creation>, Fault> {
        let mut queries: BTreeMap<TypeMeta, Query> = BTreeMap::new();
        let mut creations = Vec::new();
        let may_be_second = !call.is_first_reconcile();
        let is_placed = |(id, it): &(ResourceId, &Composed)| {
            may_be_second && nodes[*id].role.stays() && it.live.is_none()
        };
        let live = nodes.iter().flat_map(|node| node.live_marks.kinds.iter().chain([&node.kind]));
        let served: BTreeSet<&TypeMeta> = live.collect();
        for (id, resource) in self.roster.iter().filter(is_placed) {
            let Some(kind) = resource.wanted_body().map(Document::type_meta) else { continue };
            if !matches!(resource.body, Body::Whole) || kind.0.is_empty() || kind.1.is_empty() {
                continue;
            }
            // A later step may have the rule that makes it wait for its CRD.
            if !served.contains(&kind)
                && nodes[id].places.iter().all(|it| reads.contains(&it.chain))
            {
                continue;
            }
            if !queries.contains_key(&kind) {
                let query = self.query(call, &kind)?;
                self.search(call, &kind, call.answer(&query))?;
                queries.insert(kind.clone(), query);
            }
            if let Some(query) = queries.get(&kind).cloned() {
                creations.push(Creation {
                    id,
                    is_answered: call.answer(&query).is_some(),
                    query,
                    predecessor: None,
                });
            }
        }
        let by_key: BTreeMap<&Text, usize> =
            (nodes.len()..).zip(&self.found).map(|(at, it)| (&it.0.key, at)).collect();
        let terminating =
            (nodes.len()..).zip(&self.found).filter(|(_, it)| it.0.object.is_being_deleted());
        let by_name: BTreeMap<_, usize> =
            terminating.map(|(at, it)| (address(&it.0.object, &self.xr), at)).collect();
        let mut by_former_key = BTreeMap::new();
        for (at, (leftover, _)) in (nodes.len()..).zip(&self.found) {
            let note = MoveNote::read(&leftover.object).ok().flatten().unwrap_or_default();
            by_former_key.extend(note.from.into_iter().map(|key| (key, at)));
        }
        for creation in &mut creations {
            let resource = &self.roster[creation.id];
            let namesake = || by_name.get(&address(resource.wanted_body()?, &self.xr));
            let former = || by_key.get(former_keys.get(&creation.id)?);
            let own = by_key.get(&resource.key).or(by_former_key.get(&resource.key));
            creation.predecessor = own.or_else(former).or_else(namesake).copied();
        }
        Ok(creations)
    }

    /// Adds a node for each leftover.
    pub fn finish(self, nodes: &mut Vec<RemovalNode>) -> Vec<Leftover> {
        let add = |(leftover, live_marks): (Leftover, OrderMarks)| {
            let kind = leftover.object.type_meta();
            nodes.push(RemovalNode {
                role: Role::Terminating,
                kind,
                live_marks,
                ..RemovalNode::default()
            });
            leftover
        };
        self.found.into_iter().map(add).collect()
    }

    fn query(&self, call: &Call, (api_version, kind): &TypeMeta) -> Result<Query, Fault> {
        call.budget.spend(2_000)?;
        Ok(Query::labelled(
            Purpose::Leaving,
            &call.xr,
            (api_version, kind),
            order_marks::selector(self.step),
        ))
    }

    fn search(
        &mut self,
        call: &Call,
        kind: &TypeMeta,
        answer: Option<&[Document]>,
    ) -> Result<(), Fault> {
        let Some(answer) = answer.filter(|_| self.searched.insert(group_kind(kind))) else {
            return Ok(());
        };
        let start = self.found.len();
        for object in answer {
            call.budget.spend(50)?;
            let Some(key) =
                object.annotation(names::RESOURCE_KEY).filter(|key| self.is_leftover(key, object))
            else {
                continue;
            };
            let marks = super::live_marks(call, object)
                .map_err(|message| Fault::resource(&key, message))?;
            self.found.extend(marks.map(|marks| (Leftover { key, object: object.clone() }, marks)));
        }
        // Crossplane 1.x doesn't sort its answers.
        self.found[start..].sort_by_cached_key(|(it, _)| (it.key.clone(), it.object.meta("name")));
        Ok(())
    }

    fn is_leftover(&self, key: &str, object: &Document) -> bool {
        let resource = self.roster.find(key).map(|id| &self.roster[id]);
        let is_same = |live: &Document| {
            live.meta("name") == object.meta("name") && live.group_kind() == object.group_kind()
        };
        if resource.and_then(|it| it.live).is_some_and(is_same) {
            return false;
        }
        // An intact object under a wanted key is one that the XR's references have yet to show, or
        // one that a new kind has made Crossplane abandon. Neither will go by itself.
        let is_collected = object.is_being_deleted() || object.label(names::COMPOSITE).is_none();
        (is_collected || !resource.is_some_and(Composed::is_wanted))
            && is_owned_by(object, &self.xr)
    }
}

fn group_kind((api_version, kind): &TypeMeta) -> GroupKind {
    GroupKind::new(api_version, kind.clone())
}
