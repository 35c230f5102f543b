//! Admission that fills in a field when an object is created, as for an Ingress's class.

use rollout_wire::{Text, Value};

use super::object::{ApplyError, Object};

/// No manager owns the field, and nothing fills it in again once it is gone.
#[derive(Clone)]
pub struct AdmissionDefault {
    pub kind: Text,
    pub path: Vec<&'static str>,
    pub value: Value,
}

impl Object {
    pub(super) fn fill_in(&mut self, defaults: &[AdmissionDefault]) -> Result<(), ApplyError> {
        for default in defaults.iter().filter(|it| it.kind == self.identity.kind.kind) {
            if self.live.at(&default.path).is_none() {
                self.live.set(&default.path, default.value.clone())?;
                self.live.seal();
            }
        }
        Ok(())
    }
}
