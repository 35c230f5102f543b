//! The commands, as a user runs them.

#![cfg(test)]

mod changes;
mod composing;
mod containers;
mod crds;
mod demands;
mod docs;
mod fields;
mod files;
mod fleets;
mod functions;
mod gates;
mod gitops;
mod live_xr;
mod long_rollouts;
mod many;
mod masking;
mod moving;
mod other_function;
mod outputs;
mod plan;
mod protection;
mod recipes;
mod reference;
#[path = "../support/mod.rs"]
mod support;
mod unknowns;
mod usages;
mod validate;

use std::{
    io::Write,
    path::Path,
    process::{Command, Stdio},
};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

#[derive(Debug, PartialEq)]
struct Ran {
    code: i32,
    stdout: String,
    stderr: String,
}

fn command(directory: impl AsRef<Path>, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_function-rollout"));
    command.current_dir(directory).env_clear().args(arguments);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

fn run_in(directory: impl AsRef<Path>, arguments: &[&str], stdin: &[u8]) -> Ran {
    let mut child = command(directory, arguments).spawn().unwrap();
    child.stdin.take().unwrap().write_all(stdin).unwrap();
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran {
        code: output.status.code().unwrap(),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

/// What the command prints in the project's root, where it must succeed.
#[track_caller]
fn output(arguments: &[&str]) -> String {
    let ran = run_in(ROOT, arguments, b"");
    assert_eq!(ran.code, 0, "{ran:?}");
    ran.stdout
}

fn read(path: &str) -> String {
    std::fs::read_to_string(Path::new(ROOT).join(path)).unwrap()
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}
