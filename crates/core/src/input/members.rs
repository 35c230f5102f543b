//! Which members a group stamps out of its template: by `replicas`, or by `forEach`.

use rollout_base::fault::Place;
use rollout_expr::{Interpolated, Path, Variable};

use super::{NamePattern, Setting, compiler::Compiler, groups::GroupSpec, setting};
use crate::common::key_shape::KeyShape;

#[derive(Debug)]
pub enum Members {
    Counted(Counted),
    ForEach(ForEach),
}

#[derive(Debug)]
pub struct Counted {
    pub replicas: Setting<usize>,
    pub name_pattern: Setting<NamePattern>,
    pub capacity: Option<Setting<usize>>,
}

#[derive(Debug)]
pub struct ForEach {
    pub collection: Interpolated,
    pub key: Option<Interpolated>,
    /// What every key starts with.
    pub prefix: String,
}

impl ForEach {
    pub fn reads_live_state(&self) -> bool {
        self.key.iter().chain([&self.collection]).any(Interpolated::reads_live_state)
    }
}

impl Members {
    /// All that decides which members there are.
    pub fn values(&self) -> Vec<&Interpolated> {
        match self {
            Self::Counted(Counted { replicas, name_pattern, capacity }) => {
                let counts = capacity.iter().chain([replicas]).filter_map(Setting::computed);
                counts.chain(name_pattern.computed()).collect()
            }
            Self::ForEach(each) => each.key.iter().chain([&each.collection]).collect(),
        }
    }

    pub fn paths(&self) -> Vec<Path<'_>> {
        self.values().into_iter().flat_map(Interpolated::paths).collect()
    }

    pub fn reads_live_state(&self) -> bool {
        self.values().into_iter().any(Interpolated::reads_live_state)
    }

    pub fn shape(&self) -> KeyShape<'_> {
        match self {
            Self::Counted(Counted { name_pattern: Setting::Fixed(pattern), .. }) => {
                KeyShape { prefix: pattern.prefix(), suffix: "" }
            }
            Self::Counted(Counted { name_pattern: Setting::Computed { value, .. }, .. }) => {
                KeyShape {
                    prefix: value.prefix().split('{').next().unwrap_or_default(),
                    suffix: "",
                }
            }
            Self::ForEach(ForEach { prefix, key, .. }) => {
                KeyShape { prefix, suffix: key.as_ref().map_or("", Interpolated::suffix) }
            }
        }
    }
}

impl Compiler {
    /// It leaves the scope as the group's template needs it.
    pub(super) fn members(&mut self, spec: &GroupSpec, place: Place) -> Members {
        self.scope.has_live_members = false;
        if spec.for_each.0.is_null() {
            self.refuse_fields(
                [("key", &spec.key.0)],
                place,
                "goes only with forEach; add that, or use namePattern",
            );
            return Members::Counted(self.counted(spec, place));
        }
        self.refuse_fields(
            spec.counted_fields(),
            place,
            "does not go with forEach; remove one of the two",
        );
        let collection =
            self.interpolated(&spec.for_each.0, Variable::NATIVE, place.field("forEach"));
        if let Interpolated::Text(_) = collection {
            self.faults
                .add(place.field("forEach"), "is text; write one ${…} with nothing around it");
        }
        self.scope.has_live_members = collection.reads_live_state();
        let key = (!spec.key.0.is_null())
            .then(|| self.interpolated(&spec.key.0, Variable::ITEM_KEY, place.field("key")));
        self.scope.has_live_members |= key.as_ref().is_some_and(Interpolated::reads_live_state);
        let prefix =
            key.as_ref().map_or_else(|| format!("{}-", spec.name), |key| key.prefix().to_owned());
        Members::ForEach(ForEach { collection, key, prefix })
    }

    fn counted(&mut self, spec: &GroupSpec, place: Place) -> Counted {
        let name_pattern =
            self.setting(&spec.name_pattern.0, place.field("namePattern"), |value, _| {
                NamePattern::parse(value.as_str().unwrap_or_default())
            });
        Counted {
            replicas: self
                .setting(&spec.replicas.0, place.field("replicas"), setting::count)
                .unwrap_or(Setting::Fixed(1)),
            name_pattern: name_pattern
                .unwrap_or_else(|| Setting::Fixed(NamePattern::for_group(&spec.name))),
            capacity: self.setting(&spec.capacity.0, place.field("capacity"), setting::count),
        }
    }
}
