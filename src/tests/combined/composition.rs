//! The shapes of Composition that are tried.

use fastrand::Rng;

/// The most members that a group gets.
pub const MAX_COUNT: usize = 3;

/// Step 0 is another function's. Ours are 1 and, sometimes, 2.
pub type StepNumber = usize;

#[derive(Clone, Debug, PartialEq)]
pub struct Composition {
    /// Rules and expressions lead only from earlier ones to later ones.
    pub components: Vec<Component>,
    pub last_step: StepNumber,
    /// Each is a sequence of components, in the step that composes its last.
    pub rules: Vec<Vec<usize>>,
    /// The single resource that every rule's condition reads. The condition is true, or fails.
    pub conditions_read: Option<usize>,
    /// At the start.
    pub has_usages: bool,
    pub replays_deletion: bool,
    pub labels_step: Option<StepNumber>,
}

/// One resource, or a group. The XR says how many there are of it, and at which version.
#[derive(Clone, Debug, PartialEq)]
pub struct Component {
    pub name: String,
    pub step: StepNumber,
    pub kind: Kind,
    pub is_group: bool,
    /// At the start.
    pub count: usize,
    pub pacing: Option<Pacing>,
    /// The single resource whose live state its body reads.
    pub reads: Option<usize>,
    /// Its condition, or its number of replicas, reads that too.
    pub count_reads: bool,
    pub template: Option<(Template, StepNumber)>,
    pub is_protected: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Bucket,
    Release,
    Object,
    Deployment,
    ConfigMap,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pacing {
    pub cap: usize,
    pub allowed_failures: Option<usize>,
    pub has_updated_when: bool,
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
        matches!(self, Self::Bucket | Self::Release | Self::Object)
    }
}

impl Component {
    pub fn keys(&self, count: usize) -> Vec<String> {
        let key = |n| if self.is_group { format!("{}-{n}", self.name) } else { self.name.clone() };
        (1..=count.min(self.max_count())).map(key).collect()
    }

    pub fn max_count(&self) -> usize {
        if self.is_group { MAX_COUNT } else { 1 }
    }

    /// The first step of ours that sees it.
    pub fn our_step(&self) -> StepNumber {
        self.step.max(1)
    }

    fn generate(rng: &mut Rng, step: StepNumber, last: StepNumber, earlier: &[Self]) -> Self {
        use Kind::{Bucket, ConfigMap, Deployment, Object, Release};
        use Template::{Composed, Followed, Inline, Pinned};
        let kind =
            rng.choice([Bucket, Bucket, Bucket, Release, Object, Deployment, ConfigMap]).unwrap();
        let is_group = rng.u8(..5) < 2;
        let pacing = Pacing {
            cap: rng.usize(1..=2),
            allowed_failures: rng.choice([None, Some(0), Some(1)]).unwrap(),
            has_updated_when: kind.is_managed() && rng.bool(),
        };
        let singles: Vec<usize> = (0..earlier.len()).filter(|&at| !earlier[at].is_group).collect();
        let template = rng.choice([Inline, Pinned, Followed, Composed]).unwrap();
        Self {
            name: char::from(b"abcde"[earlier.len()]).to_string(),
            step,
            kind,
            is_group,
            count: if is_group { rng.usize(2..=MAX_COUNT) } else { 1 },
            pacing: (is_group && rng.u8(..4) > 0).then_some(pacing),
            reads: rng.choice(singles).filter(|_| step > 0 && rng.bool()),
            count_reads: rng.u8(..3) == 0,
            template: (kind.is_managed() && rng.u8(..5) < 2)
                .then(|| (template, rng.usize(step.max(1)..=last))),
            is_protected: rng.u8(..8) == 0,
        }
    }
}

impl Composition {
    pub fn generate(rng: &mut Rng) -> Self {
        let last_step = rng.usize(1..=2);
        let mut steps: Vec<_> = (0..rng.usize(2..=4)).map(|_| rng.usize(0..=last_step)).collect();
        steps.sort_unstable();
        let mut components = Vec::new();
        for step in steps {
            components.push(Component::generate(rng, step, last_step, &components));
        }
        let rules = (0..rng.usize(1..=2))
            .map(|_| (0..components.len()).filter(|_| rng.u8(..3) > 0).collect::<Vec<_>>())
            .filter(|rule| rule.len() > 1)
            .collect();
        let conditions_read = (!components[0].is_group && rng.u8(..3) == 0).then_some(0);
        Self {
            conditions_read,
            components,
            last_step,
            rules,
            has_usages: rng.bool(),
            replays_deletion: rng.bool(),
            labels_step: rng.bool().then(|| rng.usize(1..=last_step)),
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
        offer(&|it| it.has_usages = false);
        offer(&|it| it.replays_deletion = false);
        offer(&|it| it.labels_step = None);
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
            offer(&|it| it.components[at].reads = None);
            offer(&|it| it.components[at].count_reads = false);
            offer(&|it| it.components[at].template = None);
            offer(&|it| it.components[at].is_protected = false);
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
        self.labels_step = self.labels_step.map(|_| 1);
        for component in &mut self.components {
            component.step = component.step.min(1);
            component.template = component.template.map(|(template, _)| (template, 1));
        }
    }
}
