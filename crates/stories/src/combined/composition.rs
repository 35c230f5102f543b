//! The shapes of Composition that are tried.

use fastrand::Rng;

use super::{
    pacing::{self, Pacing},
    schedule::Schedule,
};

/// The most members that a group gets.
pub const MAX_COUNT: usize = 4;

/// What a story dwells on. Each has some of the others too.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Theme {
    Mishaps,
    Updates,
    Removals,
    Data,
}

/// Step 0 is another function's. Ours are 1 and, sometimes, 2.
pub type StepNumber = usize;

#[derive(Clone, Debug, PartialEq)]
#[expect(clippy::struct_excessive_bools, reason = "independent settings")]
pub struct Composition {
    /// Rules and expressions lead only from earlier ones to later ones.
    pub components: Vec<Component>,
    pub last_step: StepNumber,
    /// Whether the later step of ours has a `conditionPrefix` at the start.
    pub has_prefix: bool,
    /// Each is a sequence of components, in the step that composes its last.
    pub rules: Vec<Vec<usize>>,
    /// The single resource that every rule's condition reads. The condition is true, or fails.
    pub conditions_read: Option<usize>,
    /// At the start.
    pub has_usages: bool,
    pub replays_deletion: bool,
    pub labels_step: Option<StepNumber>,
    /// In every step of ours.
    pub orders_updates: bool,
    pub orders_removals: bool,
    /// In the first step of ours.
    pub has_rollout_kind: bool,
    /// In every stage.
    pub has_checks: bool,
    pub schedule: Option<(Schedule, StepNumber)>,
}

/// One resource, or a group. The XR says how many there are of it, and at which version.
#[derive(Clone, Debug, PartialEq)]
#[expect(clippy::struct_excessive_bools, reason = "independent settings")]
pub struct Component {
    pub name: String,
    pub step: StepNumber,
    pub kind: Kind,
    pub is_group: bool,
    /// At the start.
    pub count: usize,
    pub pacing: Option<Pacing>,
    /// A group whose members come from `forEach`, and not from `replicas`.
    pub has_items: bool,
    /// The single resource, or the group of its own step, whose live state its body reads.
    pub reads: Option<usize>,
    /// Its body reads a look-up instead.
    pub looks_up: bool,
    /// It reads either through `variables`.
    pub has_variables: bool,
    /// Its condition, or which members it has, reads that too.
    pub count_reads: bool,
    pub template: Option<(Template, StepNumber)>,
    /// `preventRemoval` matches it at the start.
    pub is_protected: bool,
    /// `allowRemoval` does.
    pub is_allowed: bool,
    /// Its body has an external name, which is another at one version.
    pub is_imported: bool,
    /// `replace` has its version.
    pub is_replaceable: bool,
    /// `orphan` has all of its keys.
    pub is_orphaned: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Bucket,
    Subnet,
    Account,
    Release,
    Object,
    Deployment,
    ConfigMap,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Template {
    Inline,
    Pinned,
    Followed,
    /// Followed, and composed by a predecessor.
    Composed,
}

impl Kind {
    pub fn is_managed(self) -> bool {
        self.has_labels() || matches!(self, Self::Release | Self::Object)
    }

    pub fn holds_data(self) -> bool {
        matches!(self, Self::Bucket | Self::Account)
    }

    pub fn has_labels(self) -> bool {
        matches!(self, Self::Bucket | Self::Subnet | Self::Account)
    }
}

impl Component {
    /// The keys `a-11`, `a-12` and so on replace `a-1` and `a-2`, or a single `a`.
    pub fn keys(&self, count: usize, is_replaced: bool) -> Vec<String> {
        let first = if is_replaced { 11 } else { 1 };
        let is_numbered = self.is_group || is_replaced;
        let key = |n| if is_numbered { format!("{}-{n}", self.name) } else { self.name.clone() };
        (first..).take(count.min(self.max_count())).map(key).collect()
    }

    /// Whether it has this key, or could have.
    pub fn owns(&self, key: &str) -> bool {
        let (name, number) = key.split_once('-').unwrap_or((key, "1"));
        name == self.name && number.parse::<u8>().is_ok()
    }

    pub fn reads_live_state(&self) -> bool {
        self.reads.is_some() || self.looks_up
    }

    pub fn max_count(&self) -> usize {
        if self.is_group { MAX_COUNT } else { 1 }
    }

    /// The first step of ours that sees it.
    pub fn our_step(&self) -> StepNumber {
        self.step.max(1)
    }

    fn generate(
        rng: &mut Rng,
        theme: Theme,
        step: StepNumber,
        last: StepNumber,
        earlier: &[Self],
    ) -> Self {
        use Kind::{Account, Bucket, ConfigMap, Deployment, Object, Release, Subnet};
        use Template::{Composed, Followed, Inline, Pinned};
        let kinds = [Bucket, Account, Subnet, Release, Object, Deployment, ConfigMap];
        let is_data = theme == Theme::Data && (earlier.is_empty() || rng.bool());
        let kind = kinds[rng.usize(..if is_data { 2 } else { kinds.len() })];
        let (groups_in_five, templates_in_five, most) = match theme {
            Theme::Mishaps => (2, 2, 3),
            Theme::Updates | Theme::Removals => (3, 1, MAX_COUNT),
            Theme::Data => (2, 1, 3),
        };
        let is_group =
            rng.u8(..5) < groups_in_five || theme == Theme::Updates && earlier.is_empty();
        let pacing = Pacing::generate(rng, kind, theme);
        let singles: Vec<usize> = (0..earlier.len()).filter(|&at| !earlier[at].is_group).collect();
        let template = rng.choice([Inline, Pinned, Followed, Composed]).unwrap();
        Self {
            name: char::from(b"abcde"[earlier.len()]).to_string(),
            step,
            kind,
            is_group,
            count: if is_group { rng.usize(2..=most) } else { 1 },
            pacing: (is_group && rng.u8(..5) > 0).then_some(pacing),
            reads: rng.choice(singles).filter(|_| step > 0 && rng.bool()),
            has_items: false,
            is_replaceable: false,
            is_orphaned: false,
            looks_up: false,
            has_variables: false,
            count_reads: rng.u8(..3) == 0,
            template: (kind.is_managed() && rng.u8(..5) < templates_in_five)
                .then(|| (template, rng.usize(step.max(1)..=last))),
            is_protected: match theme {
                Theme::Mishaps => rng.u8(..8) == 0,
                Theme::Updates | Theme::Removals => false,
                Theme::Data => rng.u8(..4) == 0,
            },
            // Held data would keep most of the other themes' removals from starting.
            is_allowed: kind.holds_data() && theme != Theme::Data && rng.bool(),
            is_imported: kind.holds_data()
                && rng.u8(..if theme == Theme::Data { 2 } else { 6 }) == 0,
        }
    }
}

impl Composition {
    pub fn generate(rng: &mut Rng, theme: Theme) -> Self {
        let is_mixed = theme == Theme::Mishaps;
        let last_step = if is_mixed || rng.bool() { rng.usize(1..=2) } else { 1 };
        let mut steps: Vec<_> = (0..rng.usize(2..=if is_mixed { 4 } else { 3 }))
            .map(|_| rng.usize(0..=last_step))
            .collect();
        steps.sort_unstable();
        let mut components = Vec::new();
        for step in steps {
            components.push(Component::generate(rng, theme, step, last_step, &components));
        }
        let rules = (0..rng.usize(1..=2))
            .map(|_| {
                (0..components.len())
                    .filter(|_| rng.u8(..if is_mixed { 3 } else { 5 }) > 0)
                    .collect::<Vec<_>>()
            })
            .filter(|rule| rule.len() > 1)
            .collect();
        let conditions_read = (!components[0].is_group && rng.u8(..3) == 0).then_some(0);
        Self {
            conditions_read,
            components,
            last_step,
            has_prefix: rng.bool(),
            rules,
            has_usages: rng.u8(..if is_mixed { 2 } else { 6 }) == 0,
            replays_deletion: rng.bool(),
            labels_step: rng.bool().then(|| rng.usize(1..=last_step)),
            orders_updates: rng.bool() || theme == Theme::Updates && rng.bool(),
            orders_removals: theme == Theme::Removals || rng.bool(),
            has_checks: false,
            schedule: None,
            has_rollout_kind: is_mixed && rng.u8(..3) == 0,
        }
    }

    /// Gives it loops, look-ups, variables and reads of groups.
    pub fn vary_expressions(&mut self, rng: &mut Rng) {
        for at in 0..self.components.len() {
            let (earlier, rest) = self.components.split_at_mut(at);
            let component = &mut rest[0];
            if component.step == 0 {
                continue;
            }
            (component.has_items, component.has_variables) =
                (component.is_group && rng.bool(), rng.bool());
            let is_listed = |it: &Component| it.is_group && it.our_step() == component.step;
            if component.reads.is_none() {
                component.reads = earlier.iter().position(is_listed).filter(|_| rng.u8(..3) == 0);
                component.looks_up = component.reads.is_none() && rng.u8(..3) == 0;
            }
        }
    }

    pub fn vary_lifecycles(&mut self, rng: &mut Rng) {
        for component in &mut self.components {
            component.is_replaceable = !component.is_protected && rng.u8(..5) == 0;
            component.is_orphaned = component.kind.is_managed() && rng.u8(..6) == 0;
        }
    }

    pub fn step_of(&self, rule: &[usize]) -> StepNumber {
        rule.iter().map(|&at| self.components[at].our_step()).max().unwrap_or(1)
    }

    pub fn composes_template(&self) -> bool {
        self.components.iter().any(|it| matches!(it.template, Some((Template::Composed, _))))
    }

    /// The same Composition, less one thing each.
    pub fn simpler(&self) -> Vec<Self> {
        let mut all = Vec::new();
        let mut offer = |change: &dyn Fn(&mut Self)| {
            let mut simpler = self.clone();
            change(&mut simpler);
            all.extend((simpler != *self).then_some(simpler));
        };
        offer(&Self::drop_last_component);
        offer(&|it| it.conditions_read = None);
        offer(&|it| it.has_prefix = false);
        offer(&|it| it.has_usages = false);
        offer(&|it| it.replays_deletion = false);
        offer(&|it| it.labels_step = None);
        offer(&|it| it.orders_updates = false);
        offer(&|it| it.orders_removals = false);
        offer(&|it| it.has_rollout_kind = false);
        offer(&|it| it.has_checks = false);
        offer(&|it| it.schedule = None);
        offer(&Self::join_steps);
        for rule in 0..self.rules.len() {
            offer(&|it| drop(it.rules.remove(rule)));
            for at in (0..self.rules[rule].len()).filter(|_| self.rules[rule].len() > 2) {
                offer(&|it| _ = it.rules[rule].remove(at));
            }
        }
        for at in 0..self.components.len() {
            offer(&|it| it.components[at].count = it.components[at].count.saturating_sub(1));
            offer(&|it| it.components[at].pacing = None);
            for simplify in pacing::SIMPLER {
                offer(&|it| it.components[at].pacing.iter_mut().for_each(simplify));
            }
            offer(&|it| it.components[at].reads = None);
            offer(&|it| it.components[at].has_items = false);
            offer(&|it| it.components[at].looks_up = false);
            offer(&|it| it.components[at].has_variables = false);
            offer(&|it| it.components[at].count_reads = false);
            offer(&|it| it.components[at].template = None);
            offer(&|it| it.components[at].is_protected = false);
            offer(&|it| it.components[at].is_allowed = false);
            offer(&|it| it.components[at].is_imported = false);
            offer(&|it| it.components[at].is_replaceable = false);
            offer(&|it| it.components[at].is_orphaned = false);
        }
        all
    }

    fn drop_last_component(&mut self) {
        self.components.truncate(self.components.len().max(2) - 1);
        for rule in &mut self.rules {
            rule.retain(|&at| at < self.components.len());
        }
        self.rules.retain(|rule| rule.len() > 1);
    }

    fn join_steps(&mut self) {
        self.last_step = 1;
        self.schedule = self.schedule.map(|(schedule, _)| (schedule, 1));
        self.labels_step = self.labels_step.map(|_| 1);
        for component in &mut self.components {
            component.step = component.step.min(1);
            component.template = component.template.map(|(template, _)| (template, 1));
        }
    }
}
