//! How long `plan` takes for 1,000 resources. No other function runs, so all of it is our own time.
//!
//! `cargo bench --bench plan`

#![allow(clippy::unwrap_used, reason = "a benchmark stops at its first surprise")]

use std::{fs, path::Path, process::Command, time::Instant};

use serde_json::{Value as Json, json};

const GROUPS: usize = 5;
const MEMBERS: usize = 200;
const RUNS: usize = 5;

/// Five ordered groups of Deployments, of which each moves a quarter at a time.
fn write(folder: &Path, image: &str, members: usize) {
    let variable = |n| json!({"name": format!("SETTING_{n}"), "value": "${key}"});
    let container =
        json!({"name": "app", "image": image, "env": (0..8).map(variable).collect::<Json>()});
    let template = json!({
        "apiVersion": "apps/v1", "kind": "Deployment",
        "spec": {"replicas": 3, "template": {"spec": {"containers": [container]}}},
    });
    let group = |n| {
        let pacing = json!({"maxConcurrent": MEMBERS / 4});
        json!({"name": format!("tier{n}"), "replicas": members, "template": template, "pacing": pacing})
    };
    let input = json!({
        "apiVersion": "rollout.fn.crossplane.io/v1beta1",
        "groups": (0..GROUPS).map(group).collect::<Json>(),
        "rules": [{"sequence": (0..GROUPS).map(|n| format!("group/tier{n}")).collect::<Json>()}],
    });
    let xr = json!({"apiVersion": "example.org/v1", "kind": "Shop", "metadata": {"name": "shop"}});
    let step =
        json!({"step": "rollout", "functionRef": {"name": "function-rollout"}, "input": input});
    let composition = json!({
        "apiVersion": "apiextensions.crossplane.io/v1", "kind": "Composition",
        "spec": {"compositeTypeRef": xr, "pipeline": [step]},
    });
    fs::create_dir(folder).unwrap();
    fs::write(folder.join("xr.yaml"), xr.to_string()).unwrap();
    fs::write(folder.join("composition.yaml"), composition.to_string()).unwrap();
}

fn main() {
    let root = tempfile::tempdir().unwrap();
    for (name, image, members) in
        [("old", "v1", MEMBERS), ("new", "v2", MEMBERS), ("none", "v1", 0)]
    {
        write(&root.path().join(name), image, members);
    }
    println!("| Plan | Headline | Median | Slowest |\n|---|---|--:|--:|");
    for arguments in ["old", "old --from old", "new --from old", "none --from old"] {
        let mut headline = String::new();
        let mut run = || {
            let mut plan = Command::new(env!("CARGO_BIN_EXE_function-rollout"));
            let start = Instant::now();
            let output =
                plan.current_dir(&root).arg("plan").args(arguments.split(' ')).output().unwrap();
            let seconds = start.elapsed().as_secs_f64();
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            headline = String::from_utf8_lossy(&output.stdout).lines().take(1).collect();
            seconds
        };
        let mut times: Vec<f64> = (0..RUNS).map(|_| run()).collect();
        times.sort_by(f64::total_cmp);
        println!(
            "| `{arguments}` | {headline} | {:.2} s | {:.2} s |",
            times[RUNS / 2],
            times[RUNS - 1]
        );
    }
}
