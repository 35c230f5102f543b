//! Which parts of the request a value is made of, and where in the value they are.

use std::collections::BTreeSet;

use rollout_wire::Text;

use crate::Variable;

/// One step into a map or a list.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    Field(Text),
    /// Any field whose name starts with this.
    Prefix(Text),
    /// Any item of a list.
    Item,
    /// Any field or item.
    Any,
    /// No child, but how many there are.
    Size,
}

impl Step {
    pub fn may_pick(&self, key: &str) -> bool {
        match self {
            Self::Field(name) => name == key,
            Self::Prefix(prefix) => key.starts_with(&**prefix),
            Self::Any => true,
            Self::Item | Self::Size => false,
        }
    }

    fn may_meet(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Size, _)
            | (_, Self::Size)
            | (Self::Prefix(_), Self::Item)
            | (Self::Item, Self::Prefix(_)) => false,
            (Self::Field(name), step) | (step, Self::Field(name)) => step.may_pick(name),
            (Self::Prefix(a), Self::Prefix(b)) => a.starts_with(&**b) || b.starts_with(&**a),
            (Self::Item | Self::Any, _) | (_, Self::Any) => true,
        }
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Flow {
    /// Where it is in the value.
    at: Vec<Step>,
    variable: Variable,
    path: Vec<Step>,
    /// The value has that part as it is, so a field of it is only that field. Otherwise all that is
    /// at `at` may have been computed from the whole part.
    is_copy: bool,
}

#[derive(Clone, Default)]
pub struct Flows(BTreeSet<Flow>);

impl Flows {
    pub fn copy_of(variable: Variable, path: Vec<Step>) -> Self {
        Self([Flow { at: Vec::new(), variable, path, is_copy: true }].into())
    }

    /// In steps of the budget.
    pub fn cost(&self) -> usize {
        self.0.iter().map(|flow| 8 + 4 * (flow.at.len() + flow.path.len())).sum()
    }

    pub fn and(mut self, mut other: Self) -> Self {
        self.0.append(&mut other.0);
        self
    }

    /// Of a child of the value.
    pub fn select(&self, step: &Step) -> Self {
        let follow = |flow: &Flow| {
            let mut flow = flow.clone();
            if !flow.at.is_empty() {
                return flow.at.remove(0).may_meet(step).then_some(flow);
            }
            flow.path.extend(flow.is_copy.then(|| step.clone()));
            Some(flow)
        };
        Self(self.0.iter().filter_map(follow).collect())
    }

    /// Of a map or a list that has the value as a child.
    pub fn under(self, step: &Step) -> Self {
        let nest = |mut flow: Flow| {
            flow.at.insert(0, step.clone());
            flow
        };
        Self(self.0.into_iter().map(nest).collect())
    }

    /// Of something that is computed from the whole value.
    pub fn computed(self) -> Self {
        let blend = |flow| Flow { at: Vec::new(), is_copy: false, ..flow };
        Self(self.0.into_iter().map(blend).collect())
    }

    /// What decides whether the value is there, and which keys it has.
    pub fn outline(&self) -> Self {
        Self(self.0.iter().filter(|flow| flow.at.is_empty() && !flow.is_copy).cloned().collect())
    }

    pub fn sources(self) -> BTreeSet<(Variable, Vec<Step>)> {
        self.0.into_iter().map(|flow| (flow.variable, flow.path)).collect()
    }
}
