//! The names that an expression may use.

use std::collections::{BTreeMap, BTreeSet};

use rollout_base::fault::{quote, suggest};
use rollout_wire::Text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Variable {
    Xr,
    Observed,
    Desired,
    Context,
    Vars,
    Groups,
    Lookups,
    Object,
    Index,
    Key,
    Item,
    Members,
    /// Only in `plan --assert`.
    Plan,
}

/// The variables of the native dialect, and some more.
macro_rules! native_and {
    ($($more:ident),*) => {
        &[Self::Xr, Self::Observed, Self::Desired, Self::Context, Self::Vars, Self::Groups, Self::Lookups, $(Self::$more),*]
    };
}

impl Variable {
    pub const SEQUENCER: &[Self] = &[Self::Observed, Self::Desired, Self::Context];
    pub const NATIVE: &[Self] = native_and!();
    pub const OBJECT: &[Self] = native_and!(Object);
    pub const CHECK: &[Self] = native_and!(Members);
    pub const MEMBER: &[Self] = native_and!(Index, Key);
    pub const ITEM_KEY: &[Self] = native_and!(Index, Item);
    pub const ITEM_MEMBER: &[Self] = native_and!(Index, Key, Item);

    /// Whether it is read one name at a time, and has no value as a whole.
    pub(super) fn is_namespace(self) -> bool {
        matches!(self, Self::Vars | Self::Groups | Self::Lookups)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Xr => "xr",
            Self::Observed => "observed",
            Self::Desired => "desired",
            Self::Context => "context",
            Self::Vars => "vars",
            Self::Groups => "groups",
            Self::Lookups => "lookups",
            Self::Object => "object",
            Self::Index => "index",
            Self::Key => "key",
            Self::Item => "item",
            Self::Members => "members",
            Self::Plan => "plan",
        }
    }
}

/// A variable and the fields that are spelled out after it, as in `xr.spec.size`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Path<'e> {
    pub variable: Variable,
    pub fields: Vec<&'e str>,
}

impl<'e> Path<'e> {
    /// `NAME`, if the path starts with `of.NAME`.
    pub fn name_in(&self, of: Variable) -> Option<&'e str> {
        self.fields.first().copied().filter(|_| self.variable == of)
    }
}

/// What an input declares.
#[derive(Default)]
pub struct Scope {
    /// Whether each variable reads live state.
    pub vars: BTreeMap<Text, bool>,
    pub groups: BTreeSet<Text>,
    pub lookups: BTreeSet<Text>,
    /// Live state gives the members of the group that is being compiled.
    pub has_live_members: bool,
}

impl Scope {
    /// Whether it reads anything but what the authors of the XR and the Composition write.
    ///
    /// The context and the desired state count, since earlier steps make them from live objects.
    pub fn is_live(&self, path: &Path) -> bool {
        match (path.variable, &path.fields[..]) {
            (Variable::Index | Variable::Key | Variable::Item, _) => self.has_live_members,
            (Variable::Vars, [name, ..]) => self.vars.get(*name) == Some(&true),
            (Variable::Xr, [field, ..])
            | (Variable::Observed, ["composite", "resource", field, ..]) => {
                !matches!(*field, "apiVersion" | "kind" | "metadata" | "spec")
            }
            _ => true,
        }
    }

    /// Checks that a path into `vars`, `groups` or `lookups` starts with a declared name.
    pub(super) fn check(&self, path: &Path) -> Result<(), String> {
        let of = path.variable.name();
        let Some(&name) = path.fields.first() else {
            let message =
                || format!("{of} has no value as a whole; write out a name, as in {of}.NAME");
            return if path.variable.is_namespace() { Err(message()) } else { Ok(()) };
        };
        let declared: Vec<&Text> = match path.variable {
            Variable::Vars if !self.vars.contains_key(name) => self.vars.keys().collect(),
            Variable::Groups if !self.groups.contains(name) => self.groups.iter().collect(),
            Variable::Lookups if !self.lookups.contains(name) => self.lookups.iter().collect(),
            _ => return Ok(()),
        };
        Err(format!(
            "{of} has no {}; {}",
            quote(name),
            suggest(name, declared.into_iter().map(|it| &**it))
        ))
    }
}
