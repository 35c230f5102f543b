//! How long `plan` takes. No other function runs, so all of it is our own time.
//!
//! `cargo bench --bench plan`

#![allow(clippy::unwrap_used, reason = "a benchmark stops at its first surprise")]

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use serde_json::{Value as Json, json};

const RUNS: usize = 3;

#[derive(Clone, Copy)]
struct Shape {
    xrs: usize,
    groups: usize,
    members: usize,
    cap: usize,
}

/// Ordered groups of Deployments.
fn write(folder: &Path, image: &str, shape: Shape) {
    let variable = |n| json!({"name": format!("SETTING_{n}"), "value": "${key}"});
    let container =
        json!({"name": "app", "image": image, "env": (0..8).map(variable).collect::<Json>()});
    let template = json!({
        "apiVersion": "apps/v1", "kind": "Deployment",
        "spec": {"replicas": "${xr.spec.replicas}", "template": {"spec": {"containers": [container]}}},
    });
    let group = |n| {
        let pacing = json!({"maxConcurrent": shape.cap});
        json!({"name": format!("tier{n}"), "replicas": shape.members, "template": template, "pacing": pacing})
    };
    let input = json!({
        "apiVersion": "rollout.fn.crossplane.io/v1beta1",
        "groups": (0..shape.groups).map(group).collect::<Json>(),
        "rules": [{"sequence": (0..shape.groups).map(|n| format!("group/tier{n}")).collect::<Json>()}],
    });
    let kind = json!({"apiVersion": "example.org/v1", "kind": "Shop"});
    let xr = |n: usize| {
        let mut xr = kind.clone();
        (xr["metadata"], xr["spec"]) =
            (json!({"name": format!("shop{n}")}), json!({"replicas": n}));
        format!("---\n{xr}\n")
    };
    let step =
        json!({"step": "rollout", "functionRef": {"name": "function-rollout"}, "input": input});
    let composition = json!({
        "apiVersion": "apiextensions.crossplane.io/v1", "kind": "Composition",
        "spec": {"compositeTypeRef": kind, "pipeline": [step]},
    });
    fs::create_dir(folder).unwrap();
    fs::write(folder.join("xr.yaml"), (1..=shape.xrs).map(xr).collect::<String>()).unwrap();
    fs::write(folder.join("composition.yaml"), composition.to_string()).unwrap();
}

/// Seconds, and the peak of memory in MiB where `/proc` tells it.
fn run(root: &Path, arguments: &str) -> (f64, u64) {
    let mut plan = Command::new(env!("CARGO_BIN_EXE_function-rollout"));
    plan.current_dir(root).arg("plan").args(arguments.split(' ')).stdout(Stdio::null());
    let (start, mut child, mut peak) = (Instant::now(), plan.spawn().unwrap(), 0);
    while child.try_wait().unwrap().is_none() {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
        peak = line.and_then(|it| it.trim_end_matches("kB").trim().parse().ok()).unwrap_or(peak);
        thread::sleep(Duration::from_millis(2));
    }
    assert!(child.wait().unwrap().success());
    (start.elapsed().as_secs_f64(), peak / 1024)
}

fn main() {
    println!("| XRs | Resources | Cap | Create all | Change all | Remove all | Peak |");
    println!("|--:|--:|--:|--:|--:|--:|--:|");
    let shapes = [(1_000, 2, 10, 5), (1, 5, 200, 50), (1, 1, 100, 2), (1, 1, 1_000, 2)];
    for (xrs, groups, members, cap) in shapes {
        let (root, shape) = (tempfile::tempdir().unwrap(), Shape { xrs, groups, members, cap });
        write(&root.path().join("old"), "v1", shape);
        write(&root.path().join("new"), "v2", shape);
        write(&root.path().join("none"), "v1", Shape { members: 0, ..shape });
        let mut peak = 0;
        let [create, change, remove] =
            ["old", "new --from old", "none --from old"].map(|arguments| {
                let mut runs = [(); RUNS].map(|()| run(root.path(), arguments));
                runs.sort_by(|a, b| a.0.total_cmp(&b.0));
                peak = runs.iter().map(|run| run.1).fold(peak, u64::max);
                runs[RUNS / 2].0
            });
        let resources = groups * members;
        println!(
            "| {xrs} | {resources} | {cap} | {create:.2} s | {change:.2} s | {remove:.2} s | {peak} MiB |"
        );
    }
}
