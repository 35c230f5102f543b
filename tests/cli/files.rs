//! Files as people save them.

use std::io::Write;

use serde_json::{Value as Json, json};

use crate::{ROOT, Ran, assert_has, command, output, read, run_in};

fn plan_with(composition: &[u8]) -> Ran {
    run_in(ROOT, &["plan", "examples/labels/xr.yaml", "-", "--output", "yaml"], composition)
}

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(to_bytes).collect()
}

#[test]
fn every_way_to_save_a_file_gives_the_same_plan() {
    let clean = read("examples/labels/composition.yaml");
    let json: Json = serde_saphyr::from_str(&clean).unwrap();
    let marked = format!("\u{feff}{clean}");
    let expected = plan_with(clean.as_bytes());
    assert_has(&expected.stdout, &["données-produit"]);
    for (name, bytes) in [
        ("CRLF", clean.replace('\n', "\r\n").into_bytes()),
        ("a byte-order mark", marked.clone().into()),
        ("UTF-16 LE", utf16(&marked, u16::to_le_bytes)),
        ("UTF-16 BE", utf16(&marked, u16::to_be_bytes)),
        ("JSON", json.to_string().into()),
        ("JSON with tabs", format!("{json:#}").replace("  ", "\t").into()),
        (
            "other documents",
            format!("---\n---\n# note\n---\nkind: Other\n---\ntext\n---\n{clean}...\n---\n").into(),
        ),
        (
            "a List",
            json!({"apiVersion": "v1", "kind": "List", "items": [{"kind": "Other"}, json]})
                .to_string()
                .into(),
        ),
        ("YAML 1.1", clean.replace("true", "yes").into()),
        (
            "anchors and merge keys",
            format!(
                "base: &base {{env: prod}}\n{}",
                clean.replace("overrides: {env: prod}", "overrides: {<<: *base}")
            )
            .into(),
        ),
    ] {
        assert_eq!(plan_with(&bytes), expected, "{name}");
    }
}

#[test]
fn scalars_read_as_kubernetes_reads_them() {
    let scalars = r#"[08, "08", 1_0.5, yEs, 100000000000000000000, 0644, 0x1f, 0o17, 1_000, 1e3, 3.0, .5, on, No, y, ~, "no", 1:30, 2026-01-01, 1.2.3, "\ud83d\ude00", {on: 1, 2: b}, !!str  0123, !!str &a 0123, !!int "7", -0x10, +, 1e999]"#;
    let composition = read("examples/labels/composition.yaml")
        .replace("{autoCreateSubnetworks: true}", &format!("{{all: {scalars}}}"));
    let ran = plan_with(composition.as_bytes());
    let documents: Vec<Json> = serde_saphyr::from_multiple(&ran.stdout).unwrap();
    let expected = json!([8, "08", 10.5, "yEs", 1e20, 420, 31, 15, 1000, 1000, 3, 0.5, true, false, true, null, "no", "1:30", "2026-01-01", "1.2.3", "😀", {"true": 1, "2": "b"}, "0123", "0123", 7, -16, "+", "1e999"]);
    assert_eq!(documents.last().expect(&ran.stderr)["spec"]["forProvider"]["all"], expected);
}

#[test]
fn what_is_ambiguous_or_hostile_is_refused_with_its_cause() {
    let level =
        |n: usize| format!("a{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); 9].join(", "));
    let bomb = "a0: &a0 [x]\n".to_owned() + &(1..12).map(level).collect::<String>();
    for (bytes, parts) in [
        (b"a: 1\na: 2\n".to_vec(), &["<stdin>:2:1", "duplicate"][..]),
        (b"a: 1\nb: caf\xe9\n".to_vec(), &["<stdin>:2:7", "save it as UTF-8"]),
        (utf16("a: 1\n", u16::to_le_bytes), &["<stdin>:1:2"]),
        (b"a:\n\tb: 1\n".to_vec(), &["<stdin>:2:", "tab"]),
        (b"a: {{ .Values.a }}\n".to_vec(), &["<stdin>:1:", "template"]),
        (b"a: {b: ${xr.spec.b}}\n".to_vec(), &["<stdin>:1:", "in quotes"]),
        (b"a: .inf\n".to_vec(), &["<stdin>:1:"]),
        (b"rules: [{sequence: [db, no]}]".to_vec(), &["<stdin>:1:25", "in quotes"]),
        ("```yaml\na: 1\n```\n".into(), &["Markdown"]),
        ("a:\u{a0}1\nb: 2\n".into(), &["non-breaking"]),
        (bomb.into(), &["aliases"]),
        ("[".repeat(100_000).into(), &["<stdin>:1:"]),
    ] {
        let ran = run_in(ROOT, &["validate", "-"], &bytes);
        assert_eq!(ran.code, 1, "{ran:?}");
        assert_has(&ran.stdout, parts);
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    let mut child = command(ROOT, &["plan", "examples/labels/xr.yaml", "-"]).spawn().unwrap();
    drop(child.stdout.take());
    child
        .stdin
        .take()
        .unwrap()
        .write_all(read("examples/labels/composition.yaml").as_bytes())
        .unwrap();
    let ended = child.wait_with_output().unwrap();
    assert!(ended.status.success() && ended.stderr.is_empty(), "{ended:?}");
}

#[test]
fn there_is_colour_only_when_it_is_asked_for_or_on_a_terminal() {
    let forced =
        command(ROOT, &["plan", "examples/groups"]).env("CLICOLOR_FORCE", "1").output().unwrap();
    assert!(
        forced.stdout.contains(&0x1b) && !output(&["plan", "examples/groups"]).contains('\x1b')
    );
}
