//! What can be known of a pipeline's resources without running it.

use std::collections::BTreeSet;

use rollout_core::input::{Counted, Dialect, Input, Members, Replicated};
use rollout_wire::Text;

use crate::files::{steps, steps::PipelineStep, yaml::Node};

/// Members to assume of a group whose size comes from the XR.
const ASSUMED_REPLICAS: usize = 100;

/// What the steps so far compose and do.
#[expect(clippy::struct_excessive_bools, reason = "independent facts, and no state machine")]
pub struct Earlier {
    pub keys: BTreeSet<Text>,
    /// There may be keys besides those.
    has_unknown_keys: bool,
    /// The input stands alone, so its pipeline is not known.
    is_bare: bool,
    pub may_mark_ready: bool,
    pub holds_updates: bool,
}

impl Earlier {
    pub fn start_of_pipeline() -> Self {
        Self {
            keys: BTreeSet::new(),
            has_unknown_keys: false,
            is_bare: false,
            may_mark_ready: false,
            holds_updates: false,
        }
    }

    pub fn end_of_pipeline(steps: &[PipelineStep]) -> Self {
        let mut all = Self::start_of_pipeline();
        for step in steps {
            match step.input.filter(|_| step.is_ours()).map(steps::compile) {
                Some((input, faults)) => all.add_ours(&input, faults.is_empty()),
                None if step.is_ours() => {}
                None => all.add_other(step),
            }
        }
        all
    }

    pub fn unseen() -> Self {
        Self { is_bare: true, may_mark_ready: true, ..Self::start_of_pipeline() }
    }

    /// A bare input that composes is taken to stand alone.
    pub fn knows_all_keys(&self) -> bool {
        !self.has_unknown_keys && (!self.is_bare || !self.keys.is_empty())
    }

    pub fn add_other(&mut self, step: &PipelineStep) {
        self.may_mark_ready |= step.may_mark_ready();
        if step.input_group() == "pt.fn.crossplane.io" {
            let resources =
                step.input.and_then(|input| input.get("resources")).map_or(&[][..], Node::items);
            self.keys.extend(resources.iter().map(|resource| resource.text("name").into()));
        } else if step.may_compose() {
            self.has_unknown_keys = true;
        }
    }

    /// An input with mistakes may have lost entries.
    pub fn add_ours(&mut self, input: &Input, is_whole: bool) {
        self.may_mark_ready |= input.dialect == Dialect::Native;
        self.holds_updates |= input.groups.iter().any(|group| group.pacing.is_some())
            || input.order_updates && !input.rules.is_empty();
        self.has_unknown_keys |= !is_whole;
        self.keys.extend(input.resources.iter().map(|entry| entry.name.clone()));
        self.keys.extend(input.rollout_kinds.iter().map(|entry| entry.name.clone()));
        for group in &input.groups {
            if let Some(replicated) = group.replicated() {
                self.has_unknown_keys |=
                    counted(replicated).is_none_or(|it| it.name_pattern.fixed().is_none());
                self.keys.extend(members(replicated));
            }
        }
    }
}

pub fn counted(group: &Replicated) -> Option<&Counted> {
    if let Members::Counted(counted) = &group.members { Some(counted) } else { None }
}

/// The keys that a group's members may have. Those of a `forEach` are made up.
pub fn members(group: &Replicated) -> Vec<Text> {
    let Some(group) = counted(group) else {
        return vec![
            [group.members.shape().prefix, "item", group.members.shape().suffix].concat().into(),
        ];
    };
    let count = group.replicas.fixed().map_or(ASSUMED_REPLICAS, |count| {
        (*count).clamp(1, rollout_base::limits::COMPOSED_RESOURCES)
    });
    group
        .name_pattern
        .fixed()
        .into_iter()
        .flat_map(|pattern| (1..=count).map(|index| pattern.key(index)))
        .collect()
}
