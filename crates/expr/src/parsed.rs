//! The values that a library parses from text, and that become text again in a result.

use std::{
    cmp::Ordering,
    hash::{Hash, Hasher},
    net::IpAddr,
    sync::Arc,
};

use ipnet::IpNet;
use rollout_base::limits::Budget;
use semver::Version;

use super::{
    functions::Call,
    quantity::Quantity,
    value::{Evaluated, ITEM_COST, Val},
};

#[derive(Debug)]
pub enum Parsed {
    Ip(IpAddr),
    Cidr(IpNet),
    Quantity(Quantity),
    Version(Version),
}

impl Parsed {
    pub fn into_val(self, call: &Call) -> Evaluated {
        call.budget.spend(2 * ITEM_COST)?;
        Ok(Val::Parsed(Arc::new(self)))
    }

    pub fn receiver<'a>(call: &Call<'a>) -> Evaluated<&'a Self> {
        let [Val::Parsed(parsed), ..] = call.operands else { return Err(call.wrong_types()) };
        Ok(parsed)
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Ip(_) => "net.IP",
            Self::Cidr(_) => "net.CIDR",
            Self::Quantity(_) => "kubernetes.Quantity",
            Self::Version(_) => "kubernetes.Semver",
        }
    }

    /// The length of the parts that have no fixed size.
    pub fn byte_len(&self) -> usize {
        if let Self::Version(version) = self { version.pre.len() + version.build.len() } else { 0 }
    }

    pub fn text(&self, budget: &Budget) -> Evaluated<String> {
        budget.spend(5 * ITEM_COST + self.byte_len() / 8)?;
        Ok(match self {
            Self::Ip(address) => address.to_string(),
            Self::Cidr(cidr) => cidr.to_string(),
            Self::Quantity(quantity) => quantity.to_string(),
            Self::Version(version) => version.to_string(),
        })
    }

    /// `None` unless both are quantities or both are versions.
    pub fn order(&self, other: &Self, budget: &Budget) -> Evaluated<Option<Ordering>> {
        budget.spend_on_bytes(4 * (self.byte_len() + other.byte_len()))?;
        Ok(match (self, other) {
            (Self::Quantity(a), Self::Quantity(b)) => Some(a.nanos().cmp(&b.nanos())),
            (Self::Version(a), Self::Version(b)) => Some(a.cmp_precedence(b)),
            _ => None,
        })
    }

    pub fn equals(&self, other: &Self, budget: &Budget) -> Evaluated<bool> {
        Ok(match (self, other) {
            (Self::Ip(a), Self::Ip(b)) => a == b,
            (Self::Cidr(a), Self::Cidr(b)) => a == b,
            _ => self.order(other, budget)? == Some(Ordering::Equal),
        })
    }

    /// Hashes what [`Self::equals`] compares.
    pub fn feed(&self, hasher: &mut impl Hasher) {
        match self {
            Self::Ip(address) => address.hash(hasher),
            Self::Cidr(cidr) => cidr.hash(hasher),
            Self::Quantity(quantity) => quantity.nanos().hash(hasher),
            Self::Version(Version { major, minor, patch, pre, build: _ }) => {
                (major, minor, patch, pre).hash(hasher);
            }
        }
    }
}
