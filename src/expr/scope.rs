//! The names that an expression may use.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(dead_code, reason = "no input declares the namespaces yet")]
pub enum Variable {
    Xr,
    Observed,
    Desired,
    Context,
    Object,
    Index,
    Key,
    Vars,
    Groups,
    Lookups,
}

impl Variable {
    pub const SEQUENCER: &[Self] = &[Self::Observed, Self::Desired, Self::Context];
    pub const NATIVE: &[Self] = &[Self::Xr, Self::Observed, Self::Desired, Self::Context];
    pub const MEMBER: &[Self] =
        &[Self::Xr, Self::Observed, Self::Desired, Self::Context, Self::Index, Self::Key];
    pub const OBJECT: &[Self] =
        &[Self::Object, Self::Xr, Self::Observed, Self::Desired, Self::Context];

    /// Whether it is read one name at a time, and has no value as a whole.
    pub(super) fn is_namespace(self) -> bool {
        matches!(self, Self::Vars | Self::Groups | Self::Lookups)
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Xr => "xr",
            Self::Observed => "observed",
            Self::Desired => "desired",
            Self::Context => "context",
            Self::Object => "object",
            Self::Index => "index",
            Self::Key => "key",
            Self::Vars => "vars",
            Self::Groups => "groups",
            Self::Lookups => "lookups",
        }
    }
}
