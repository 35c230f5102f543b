//! The files that are generated from the input's types. `UPDATE_GENERATED=1 cargo test` rewrites them.

use std::fmt::Write;

use serde_json::Value as Json;

use crate::{ROOT, output, read};

const MARKER: &str =
    "<!-- The rest is generated from the input's types: UPDATE_GENERATED=1 cargo test -->\n";
/// The order of the pipeline. The other top-level fields go in a table of their own.
const SECTIONS: [&str; 11] = [
    "lookups",
    "resources",
    "groups",
    "checks",
    "windows",
    "rolloutKinds",
    "templates",
    "labels",
    "readiness",
    "rules",
    "composite",
];

fn assert_current(path: &str, generated: &str) {
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        std::fs::write(format!("{ROOT}/{path}"), generated).unwrap();
    }
    assert!(read(path) == generated, "{path} is out of date; run UPDATE_GENERATED=1 cargo test");
}

#[test]
fn the_crd_is_current() {
    assert_current("package/input/rollout.fn.crossplane.io_inputs.yaml", &output(&["schema"]));
    let fleets = output(&["schema", "--kind", "fleet"]);
    assert_current("package/input/rollout.fn.crossplane.io_fleets.yaml", &fleets);
}

#[test]
fn the_reference_has_every_field() {
    let schema: Json = output(&["schema", "--format", "json-schema"]).parse().unwrap();
    let mut page = read("docs/input.md").split(MARKER).next().unwrap().to_owned() + MARKER;
    let header = "| Field | Type | Meaning |\n|---|---|---|";
    writeln!(page, "\n## Top level\n\n{header}").unwrap();
    for (name, field) in schema["properties"]
        .as_object()
        .unwrap()
        .iter()
        .filter(|(name, _)| !SECTIONS.contains(&&***name))
    {
        add_row(&mut page, name, field, false);
    }
    for name in SECTIONS {
        let section = &schema["properties"][name];
        writeln!(page, "\n## {name}\n\n{}\n\n{header}", section["description"].as_str().unwrap())
            .unwrap();
        add_children(&mut page, name, section);
    }
    let fleet: Json =
        output(&["schema", "--kind", "fleet", "--format", "json-schema"]).parse().unwrap();
    let description = fleet["description"].as_str().unwrap();
    writeln!(page, "\n## Fleet\n\n{description} See [fleets.md](fleets.md).\n\n{header}").unwrap();
    let mut rows = String::new();
    add_children(&mut rows, "", &fleet);
    // The fields under these are a step's, and only those of a window take `${}` here.
    let is_new = |row: &&str| {
        [".pacing.", ".errorBudget.", ".windows["].iter().all(|it| !row[3..].starts_with(it))
    };
    for row in rows.lines().filter(is_new) {
        writeln!(page, "{}", row.replacen("`.", "`", 1).replace(", `${}`", "")).unwrap();
    }
    assert_current("docs/input.md", &page);
}

fn branches(schema: &Json) -> Vec<&Json> {
    schema["anyOf"].as_array().map_or(vec![schema], |all| all.iter().flat_map(branches).collect())
}

fn add_children(page: &mut String, path: &str, schema: &Json) {
    for branch in branches(schema) {
        if branch["items"].is_object() {
            add_children(page, &format!("{path}[]"), &branch["items"]);
        }
        let is_required = |name: &str| {
            branch["required"].as_array().is_some_and(|all| all.contains(&name.into()))
        };
        let mut fields: Vec<_> = branch["properties"].as_object().into_iter().flatten().collect();
        fields.sort_by_key(|(name, _)| !is_required(name));
        for (name, field) in fields {
            add_row(page, &format!("{path}.{name}"), field, is_required(name));
        }
    }
}

fn add_row(page: &mut String, path: &str, field: &Json, is_required: bool) {
    if ["apiVersion", "kind", "metadata"].contains(&path.trim_start_matches('.')) {
        return;
    }
    let branches = branches(field);
    let kind = match branches[0]["type"].as_str().unwrap() {
        "array" => "list",
        "object" => "map",
        other => other,
    };
    let description =
        field["description"].as_str().unwrap_or_else(|| panic!("{path} has no description"));
    let kind = if description.contains("A Go duration") { "duration" } else { kind };
    let is_dynamic = branches.iter().any(|branch| branch["pattern"] == r"\$\{");
    let dynamic =
        if is_dynamic || description.contains(" may hold `${CEL}`.") { ", `${}`" } else { "" };
    // The page says these once.
    let description = [
        " A Go duration.",
        " It may hold `${CEL}`.",
        " They may hold `${CEL}`.",
        " Its values may hold `${CEL}`.",
    ]
    .iter()
    .fold(description.to_owned(), |text, sentence| text.replace(sentence, ""));
    writeln!(
        page,
        "| `{path}` | {kind}{dynamic} | {}{description} |",
        if is_required { "Required. " } else { "" }
    )
    .unwrap();
    add_children(page, path, field);
}
