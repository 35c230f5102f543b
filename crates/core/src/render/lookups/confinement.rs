//! Tells the resources that may come from an object which a look-up no longer reaches.
//!
//! One that was composed while the look-up kept to the XR's namespace has a label, and can't. So no
//! other tenant can keep it from leaving.

use rollout_base::fault::Fault;
use rollout_expr::Path;
use rollout_wire::Document;

use crate::{
    call::Call,
    kube::{names, recognize::says},
};

/// How the look-ups that decide whether a resource exists are confined.
pub struct Confinement {
    is_confined: bool,
    /// Set if another namespace has a match.
    hidden: Option<Fault>,
}

impl Confinement {
    pub fn of<'p>(call: &'p Call, paths: impl FnOnce() -> Vec<Path<'p>>) -> Self {
        let found = call.evaluator.confinements(paths);
        Self { is_confined: !found.is_empty(), hidden: found.into_iter().flatten().next().cloned() }
    }

    pub fn mark(&self, body: &mut Document) {
        if self.is_confined {
            // A body that has no room for labels is refused for that.
            let _ = body.set(&["metadata", "labels", names::CONFINED], "v1");
        }
    }

    /// Why a live resource that is no longer wanted must stay, if it must.
    pub fn doubt(&self, live: &Document) -> Option<&Fault> {
        let is_free = || live.label(names::CONFINED).is_some() || says(live, names::REMOVE_NOW);
        self.hidden.as_ref().filter(|_| !is_free())
    }
}
