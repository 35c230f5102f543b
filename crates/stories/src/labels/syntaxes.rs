//! Any text gives a valid label, a valid one is unchanged, and a second pass changes nothing.

use std::{collections::BTreeMap, sync::LazyLock};

use proptest::prelude::*;
use regex::Regex;
use rollout_core::render::labels::syntax::{AwsCharacters, AwsRules, AzureKeys, Part, Syntax};
use rollout_testkit::seeded;
use rollout_wire::Text;

use super::cases;

fn is_match(rule: &'static str, text: &str) -> bool {
    static COMPILED: LazyLock<std::sync::Mutex<BTreeMap<&str, Regex>>> =
        LazyLock::new(Default::default);
    let mut compiled = COMPILED.lock().unwrap();
    compiled
        .entry(rule)
        .or_insert_with(|| Regex::new(&format!("^(?s:{rule})$")).unwrap())
        .is_match(text)
}

/// The rules, written out apart from the code that applies them.
fn is_valid(syntax: Syntax, text: &str, part: Part) -> bool {
    const NAME: &str = "[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?";
    let length = text.chars().count();
    let is = |rule| is_match(rule, text);
    match (syntax, part) {
        (Syntax::Gcp, _) => {
            length <= 63
                && text.len() <= 128
                && is(r"[\p{Ll}\p{Lo}\p{N}_-]*")
                && (part == Part::Value || is(r"[\p{Ll}\p{Lo}].*"))
        }
        (Syntax::Aws(rules), _) => {
            let is_key = part == Part::Key;
            let characters = match if is_key { rules.keys } else { rules.values } {
                AwsCharacters::Any => ".*",
                AwsCharacters::Usual => r"[\p{L}\p{Z}\p{N}_.:/=+\-@]*",
                AwsCharacters::Ascii => r"[a-zA-Z0-9 _.:/=+\-@]*",
                AwsCharacters::AsciiWithoutAt => r"[a-zA-Z0-9 _.:/=+\-]*",
                AwsCharacters::AsciiWithoutAtOrSpace => r"[a-zA-Z0-9_.:/=+\-]*",
            };
            let fits_metadata = is(r"[0-9a-zA-Z\-_+=,.@:]+") && !is(r"\.|\.\.|_index");
            is(characters)
                && length + rules.shorter_by <= if is_key { 128 } else { 256 }
                && (length > 0 || !is_key && !rules.needs_value)
                && (!is_key || !is("[aA][wW][sS]:.*") && (!rules.is_exposed || fits_metadata))
        }
        (Syntax::Azure(_), Part::Value) => length <= 256,
        (Syntax::Azure(keys), Part::Key) => {
            let (longest, rule) = match keys {
                AzureKeys::Usual => (512, ".+"),
                AzureKeys::StorageAccount => (128, ".+"),
                AzureKeys::Dns => (512, "[A-Za-z_.-][A-Za-z0-9_.-]*"),
                AzureKeys::TrafficManager => (512, "[^0-9 #:][^ #:]*"),
                AzureKeys::FrontDoor => (512, "[^#:]+"),
            };
            length <= longest && (is(rule) && is(r"[^<>%&\\?/\p{Cc}]*") || is("(hidden-|link:).*"))
        }
        (Syntax::Kubernetes, Part::Key) => match text.split_once('/') {
            None => is(NAME),
            Some((domain, name)) => {
                let rule = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*";
                domain.len() <= 253 && is_match(rule, domain) && is_match(NAME, name)
            }
        },
        (Syntax::Kubernetes, Part::Value) => text.is_empty() || is(NAME),
        (Syntax::Any, _) => true,
    }
}

/// Any text, and text near each syntax's edges.
fn texts() -> impl Strategy<Value = String> {
    let around = |length: usize| (length - 2..length + 3, "[aé日A]").prop_map(|(n, c)| c.repeat(n));
    prop_oneof![
        "(?s).{0,80}",
        "[a-zA-Z0-9İΣß𐐀日e\u{301} ._-]{0,140}",
        "[a-z日é0-9_-]{0,63}",
        r"(aws:|AwS:|aws|hidden-|hidden/|link:|9)?[a-zA-Z0-9 #:/&?\\\n.@_-]{0,6}",
        r"[a-zA-Z0-9.-]{0,6}/[a-zA-Z0-9/._-]{0,6}",
        (
            "(aws:|9|a/|&)?",
            prop_oneof![around(63), around(128), around(253), around(256), around(512)],
            "(/a|&)?"
        )
            .prop_map(|(start, middle, end)| start + &middle + &end),
    ]
}

fn holds_for_any_text(syntax: Syntax) {
    proptest!(seeded(512), |(text in texts())| {
        let text = Text::from(text);
        for part in [Part::Key, Part::Value] {
            let once = syntax.normalize(&text, part);
            prop_assert!(is_valid(syntax, &once, part), "{part:?} {once:?}");
            prop_assert_eq!(once == text, is_valid(syntax, &text, part), "{:?} {:?}", part, once);
            prop_assert_eq!(&syntax.normalize(&once, part), &once);
        }
    });
}

fn usual() -> AwsRules {
    AwsRules::default()
}

cases! { holds_for_any_text:
    gcp(Syntax::Gcp);
    aws(Syntax::Aws(usual()));
    aws_own_tags(Syntax::Aws(usual().for_own_tags()));
    aws_own_tags_in_metadata(Syntax::Aws(AwsRules { is_exposed: true, ..usual().for_own_tags() }));
    aws_in_metadata(Syntax::Aws(AwsRules { is_exposed: true, ..usual() }));
    aws_in_ascii(Syntax::Aws(AwsRules { keys: AwsCharacters::AsciiWithoutAt, values: AwsCharacters::Ascii, ..usual() }));
    aws_at_its_strictest(Syntax::Aws(AwsRules {
        keys: AwsCharacters::AsciiWithoutAtOrSpace, needs_value: true, shorter_by: 1, ..usual() }));
    azure(Syntax::Azure(AzureKeys::Usual));
    azure_storage_account(Syntax::Azure(AzureKeys::StorageAccount));
    azure_dns(Syntax::Azure(AzureKeys::Dns));
    azure_traffic_manager(Syntax::Azure(AzureKeys::TrafficManager));
    azure_front_door(Syntax::Azure(AzureKeys::FrontDoor));
    kubernetes(Syntax::Kubernetes);
}

#[test]
fn every_character_normalizes_to_one_that_gcp_takes() {
    for c in ('\0'..='\u{1ffff}')
        .filter(|c| c.is_alphanumeric() && !('\u{3400}'..='\u{d7a3}').contains(c))
    {
        let value = Syntax::Gcp.normalize(&c.to_string().into(), Part::Value);
        assert!(is_valid(Syntax::Gcp, &value, Part::Value), "{c:?}");
    }
}

fn key_becomes(syntax: Syntax, key: &str, expected: &str) {
    assert_eq!(syntax.key(&key.into()), expected);
}

cases! { key_becomes:
    aws_replaces_a_character(Syntax::Aws(usual()), "R&D", "R-D");
    aws_composes_an_accent(Syntax::Aws(usual()), "Cafe\u{301}", "Café");
    aws_escapes_its_prefix(Syntax::Aws(usual().for_own_tags()), "aws:R&D", "x-aws:R&D");
    aws_cuts_to_a_hash(Syntax::Aws(usual()), &"x".repeat(129), &("x".repeat(119) + "-0ec9eb33"));
    azure_replaces_a_slash(Syntax::Azure(AzureKeys::Usual), "app.io/Name", "app.io-Name");
    azure_keeps_a_link(Syntax::Azure(AzureKeys::Usual), "hidden-link:/a/b", "hidden-link:/a/b");
    azure_dns_starts_with_no_digit(Syntax::Azure(AzureKeys::Dns), "9 (é)", "x-9----");
    kubernetes_keeps_one_slash(Syntax::Kubernetes, "K8s.io/role/elb", "k8s.io/role-elb");
    kubernetes_trims_the_ends(Syntax::Kubernetes, " Cost Center!", "Cost-Center");
    kubernetes_hashes_what_has_nothing_to_keep(Syntax::Kubernetes, "日本", "cf2abf0c");
}
