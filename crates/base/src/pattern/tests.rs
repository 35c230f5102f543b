use super::*;

fn pattern(source: &str, anchoring: Anchoring) -> Result<Pattern, PatternError> {
    Pattern::new(source, anchoring, &Budget::default())
}

fn matches(source: &str, anchoring: Anchoring, key: &str) -> bool {
    pattern(source, anchoring).unwrap().matches(key, &Budget::default()).unwrap()
}

#[test]
fn patterns_mean_what_they_mean_in_go() {
    for (source, matching, other) in [
        (r"\Qa.b\E-.*", "a.b-1", "axb-1"),
        (r"[\w-.]+", "a-b.c", "a/b"),
        ("x-{id}", "x-{id}", "x-id"),
        ("x{,2}", "x{,2}", "xx"),
        ("x{02}", "x{02}", "xx"),
        ("x{2}", "xx", "x{2}"),
        (r"\d", "7", "٧"),
        (r"\w", "_", "é"),
        (r"\s", "\t", "\x0b"),
        (r"a\b.", "aé", "ab"),
        (r"a\B.", "ab", "aé"),
        ("[a[b]]", "[]", "a"),
        ("[a&&b]", "&", "c"),
        ("[]a]", "]", "b"),
        ("[a-]", "-", "b"),
        (r"[^\D]", "1", "a"),
        ("[[:alpha:]]", "a", ":"),
        (r"\<a\>", "<a>", "a"),
        (r"\101\x42\x{43}", "ABC", "abc"),
        (r"\p{^Greek}\pN", "a1", "α1"),
        ("(?ii)db", "DB", "d"),
        ("(?P<1>a)|(?P<1>b)", "b", "c"),
        ("a #b", "a #b", "a"),
        ("web-.*", "web-", "web-\n"),
    ] {
        for anchoring in [Anchoring::Pasted, Anchoring::Grouped] {
            assert!(matches(source, anchoring, matching), "{source} on {matching}");
            assert!(!matches(source, anchoring, other), "{source} on {other}");
        }
    }
}

#[test]
fn what_go_refuses_is_refused() {
    for source in [
        "^(",
        "a)",
        "a)(b",
        "[a",
        "a**",
        "a{2}{3}",
        "a{1001}",
        "a{2,1}",
        r"\1",
        r"\e",
        "(?=a)",
        "(?<!a)",
        "(?x)a",
        "(?i-)a",
        "[b-a]",
        r"[a-\d]",
        "[[:nope:]]",
        r"\p{Nope}",
        r"\u0041",
        "(?P<>a)",
        "(|*)",
        r"(\Q\E?i)",
    ] {
        assert!(
            matches!(pattern(source, Anchoring::Grouped), Err(PatternError::Syntax(_))),
            "{source}"
        );
    }
}

#[test]
fn the_dialects_anchor_an_alternation_differently() {
    assert!(matches("a|b", Anchoring::Pasted, "a-1"));
    assert!(!matches("a|b", Anchoring::Grouped, "a-1"));
    for anchoring in [Anchoring::Pasted, Anchoring::Grouped] {
        assert!(matches("^a", anchoring, "a-1"));
        assert!(matches("a$", anchoring, "1-a"));
    }
}

#[test]
fn plain_names_and_prefixes_are_found() {
    let parts = |source| {
        let pattern = pattern(source, Anchoring::Pasted).unwrap();
        (pattern.literal().is_some(), pattern.prefix().to_owned())
    };
    assert_eq!(parts(r"db\.main"), (true, "db.main".into()));
    assert_eq!(parts("^db$"), (true, "db".into()));
    assert_eq!(parts(r"web-\d+"), (false, "web-".into()));
    assert_eq!(parts("web-*"), (false, "web".into()));
    assert_eq!(parts("a|b"), (false, String::new()));
    assert_eq!(parts("db$"), (false, String::new()));
}

#[test]
fn a_name_that_two_groups_share_captures_from_either() {
    let pattern = pattern("a-(?P<env>.*)|b-(?P<env>.*)", Anchoring::Grouped).unwrap();
    assert_eq!(pattern.capture(&"b-dev".into(), "env", &Budget::default()).unwrap(), "dev");
}
