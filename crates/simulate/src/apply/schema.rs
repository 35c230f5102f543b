//! How the maps and lists of each kind merge.

use rollout_wire::GroupKind;

use self::Schema::{Atomic, Keyed, Map, Set, Struct};

#[derive(Debug)]
pub enum Schema {
    /// A map of declared fields. Those that are not listed are [`PLAIN`].
    Struct(&'static [(&'static str, Schema)]),
    /// `additionalProperties`.
    Map(&'static Schema),
    /// `x-kubernetes-preserve-unknown-fields`.
    #[cfg_attr(
        not(feature = "mishaps"),
        allow(dead_code, reason = "only a kind for tests has one")
    )]
    Free,
    /// Owned and replaced whole.
    Atomic,
    /// A list of maps, told apart by these fields.
    Keyed(&'static [&'static str], &'static Schema),
    /// A list of distinct scalars.
    Set,
}

/// A CRD's default: maps merge by field, and lists are atomic.
const PLAIN: Schema = Struct(&[]);
const STRINGS: Schema = Map(&Atomic);
const BY_NAME: Schema = Keyed(&["name"], &PLAIN);

const METADATA: (&str, Schema) = (
    "metadata",
    Struct(&[
        ("annotations", STRINGS),
        ("finalizers", Set),
        ("labels", STRINGS),
        ("ownerReferences", Keyed(&["uid"], &Atomic)),
    ]),
);

const CONTAINERS: Schema = Keyed(
    &["name"],
    &Struct(&[
        ("env", BY_NAME),
        ("ports", Keyed(&["containerPort", "protocol"], &PLAIN)),
        ("volumeMounts", Keyed(&["mountPath"], &PLAIN)),
    ]),
);

const POD: Schema = Struct(&[
    METADATA,
    (
        "spec",
        Struct(&[
            ("containers", CONTAINERS),
            ("initContainers", CONTAINERS),
            ("nodeSelector", Atomic),
            ("volumes", BY_NAME),
        ]),
    ),
]);

const WORKLOAD: Schema =
    Struct(&[METADATA, ("spec", Struct(&[("selector", Atomic), ("template", POD)]))]);

const SERVICE: Schema = Struct(&[
    METADATA,
    ("spec", Struct(&[("ports", Keyed(&["port", "protocol"], &PLAIN)), ("selector", Atomic)])),
]);

/// tests/e2e/fixtures/sample-crd.yaml.
#[cfg(feature = "mishaps")]
const SAMPLE: Schema = Struct(&[
    METADATA,
    (
        "spec",
        Struct(&[
            ("atomicMap", Atomic),
            ("free", Schema::Free),
            ("keyed", Keyed(&["name"], &Struct(&[("set", Set)]))),
            ("map", STRINGS),
            ("mapOfStructs", Map(&PLAIN)),
            ("set", Set),
            ("twoKeys", Keyed(&["port", "protocol"], &PLAIN)),
        ]),
    ),
]);

impl Schema {
    pub fn of(kind: &GroupKind) -> &'static Self {
        match (&*kind.group, &*kind.kind) {
            ("apps", _) | ("batch", "Job") => &WORKLOAD,
            ("", "Pod") => &POD,
            ("", "Service") => &SERVICE,
            #[cfg(feature = "mishaps")]
            ("e2e.example.org", "Sample") => &SAMPLE,
            _ => &Struct(&[METADATA]),
        }
    }

    pub fn declares_fields(&self) -> bool {
        matches!(self, Struct(_))
    }

    /// The schema of what a step of a path leads to.
    pub fn below(&'static self, step: &str) -> &'static Self {
        match self {
            Struct(fields) => {
                let name = step.strip_prefix("f:");
                fields.iter().find(|(field, _)| Some(*field) == name).map_or(&PLAIN, |(_, it)| it)
            }
            Map(item) | Keyed(_, item) => item,
            Self::Free => self,
            Atomic | Set => &Atomic,
        }
    }
}
