//! The docs say what the program does.

use std::{fs, path::Path};

use crate::{ROOT, assert_has, output, read, run_in};

fn pages() -> Vec<String> {
    let docs = fs::read_dir(format!("{ROOT}/docs"))
        .unwrap()
        .map(|entry| format!("docs/{}", entry.unwrap().file_name().display()));
    let top = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md"].map(String::from);
    docs.filter(|path| Path::new(path).extension().is_some_and(|extension| extension == "md"))
        .chain(top)
        .collect()
}

#[test]
fn every_input_in_the_docs_is_valid() {
    let mut checked = 0;
    for page in pages() {
        for block in
            read(&page).split("```yaml\n").skip(1).filter_map(|rest| rest.split("```").next())
        {
            let first_key = block.split(':').next().unwrap();
            let sections = [
                "variables",
                "lookups",
                "composite",
                "resources",
                "groups",
                "windows",
                "rolloutKinds",
                "templates",
                "labels",
                "readiness",
                "rules",
                "preventRemoval",
                "allowRemoval",
                "moved",
                "orphan",
                "replace",
                "protectComposite",
            ];
            let input = if sections.contains(&first_key) {
                format!("apiVersion: rollout.fn.crossplane.io/v1beta1\n{block}")
            } else if first_key == "- step" {
                let earlier = "- {step: compose, functionRef: {name: function-kcl}}\n";
                let steps = (earlier.to_owned() + block).replace('\n', "\n  ");
                format!(
                    "apiVersion: apiextensions.crossplane.io/v1\nkind: Composition\nspec:\n  pipeline:\n  {steps}"
                )
            } else {
                block.to_owned()
            };
            let ran = run_in(ROOT, &["validate", "--strict", "-"], input.as_bytes());
            assert_eq!(ran.code, 0, "{page}: {}", ran.stdout);
            checked += usize::from(ran.stdout.starts_with("Checked"));
        }
    }
    assert!(checked >= 12, "only {checked} inputs were found");
}

#[test]
fn the_readme_shows_a_real_step_and_what_its_command_prints() {
    let readme = read("README.md");
    let step = readme.split("```yaml").nth(1).unwrap().split("\n```").next().unwrap();
    assert_has(&read("examples/shop/composition.yaml"), &[&step.replace('\n', "\n  ")]);
    let command = readme.lines().find_map(|line| line.strip_prefix("cargo run -- ")).unwrap();
    assert_has(&readme, &[&output(&command.split(' ').collect::<Vec<_>>())]);
}

/// Those of the headings, as GitHub spells them.
fn anchors(page: &str) -> impl Iterator<Item = String> {
    let headings = page.lines().filter(|line| line.starts_with('#'));
    headings.map(|heading| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|it: char| !it.is_alphanumeric() && it != '-', "")
    })
}

#[test]
fn every_link_leads_to_its_place_and_the_readme_lists_every_page() {
    for page in pages() {
        let (text, folder) = (read(&page), Path::new(ROOT).join(&page).with_file_name(""));
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target =
                if file.is_empty() { Path::new(ROOT).join(&page) } else { folder.join(file) };
            let has_anchor =
                || anchors(&fs::read_to_string(&target).unwrap()).any(|it| it == anchor);
            assert!(
                target.exists() && (anchor.is_empty() || has_anchor()),
                "{page} links to {link}"
            );
        }
        assert!(
            page == "README.md" || read("README.md").contains(&format!("]({page})")),
            "{page} is not listed"
        );
    }
}
