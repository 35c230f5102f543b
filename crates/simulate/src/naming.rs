//! The names and UIDs that Crossplane and the API server give.

use std::sync::LazyLock;

use regex::Regex;
use rollout_wire::{Document, GroupKind, short_hash};
use uuid::Uuid;

const NAME_BYTES: usize = 63;
const HASH_DIGITS: usize = 12;
const SUBDOMAIN_BYTES: usize = 253;

/// What Crossplane names a composed resource that has only a `generateName`.
pub fn generated_name(prefix: &str, xr_uid: &str, key: &str) -> String {
    let stem = prefix.strip_suffix('-').unwrap_or(prefix);
    let stem = &stem[..stem.floor_char_boundary(NAME_BYTES - HASH_DIGITS - 1)];
    format!("{stem}-{}", short_hash(&[&format!("{xr_uid}{key}")], HASH_DIGITS))
}

/// Crossplane applies nothing while one desired resource has any other name.
pub fn is_valid_name(name: &str, kind: &GroupKind) -> bool {
    static SUBDOMAIN: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$").ok()
    });
    let is_rbac = kind.group == "rbac.authorization.k8s.io";
    let name = if is_rbac { &name.replace(':', "") } else { name };
    name.len() <= SUBDOMAIN_BYTES && SUBDOMAIN.as_ref().is_some_and(|valid| valid.is_match(name))
}

/// The UID that `crossplane render` gives an XR without one, so that the two agree on names.
pub fn xr_uid(xr: &Document) -> String {
    let (api_version, kind) = xr.type_meta();
    uid(&format!("{api_version}, Kind={kind}\0{}\0{}", xr.meta("namespace"), xr.meta("name")))
}

pub fn uid(seed: &str) -> String {
    Uuid::new_v5(&Uuid::nil(), seed.as_bytes()).to_string()
}

#[cfg(test)]
mod tests {
    use super::generated_name;

    #[test]
    fn a_prefix_gets_one_hyphen() {
        assert_eq!(generated_name("shop", "uid", "db"), generated_name("shop-", "uid", "db"));
    }

    #[test]
    fn a_long_prefix_is_cut_so_that_the_name_has_63_bytes() {
        let name = generated_name(&"a".repeat(80), "uid", "db");
        assert_eq!((name.len(), name.rfind('-')), (63, Some(50)));
    }
}
