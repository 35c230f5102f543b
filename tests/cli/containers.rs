//! What `plan` asks of a container engine, which here is a script that takes notes.

use std::{
    fs,
    io::{self, Read},
    net::{TcpListener, TcpStream},
    os::unix::fs::symlink,
    process::{Child, Command},
    thread,
};

use serde_json::json;
use tempfile::TempDir;

use crate::{
    ROOT, assert_has, command,
    functions::{OTHER, thing},
    other_function::{OtherFunction, compose},
    plan::{plan, scenario},
    support::{grpc::V1, process::eventually},
};

fn folder(annotations: &str, package: &str) -> TempDir {
    let file = format!(
        "{{apiVersion: pkg.crossplane.io/v1, kind: Function, spec: {{package: '{package}'}},
          metadata: {{name: other, annotations: {{{annotations}}}}}}}"
    );
    scenario(OTHER, &[("f.yaml", &file)])
}

struct Run {
    folder: TempDir,
    child: Child,
}

impl Run {
    /// The script is the only `engine` on PATH. Its container is at `address`.
    fn start(
        engine: &str,
        annotations: &str,
        address: &str,
        trouble: &str,
        flags: &[&str],
    ) -> Self {
        let folder = folder(annotations, "example.org/other:v1");
        symlink(format!("{ROOT}/tests/fixtures/container-engine"), folder.path().join(engine))
            .unwrap();
        let mut plan = command(&folder, &[&["plan", ".", "--functions=f.yaml"], flags].concat());
        plan.env("PATH", folder.path()).env("ADDRESS", address).env("TROUBLE", trouble);
        Self { child: plan.spawn().unwrap(), folder }
    }

    fn calls(folder: &TempDir) -> String {
        fs::read_to_string(folder.path().join("calls")).unwrap_or_default()
    }

    /// The exit code, all output, and the engine's calls, of which one must have removed the container.
    fn end(self) -> (i32, String, String) {
        let output = self.child.wait_with_output().unwrap();
        let calls = Self::calls(&self.folder);
        let name = calls.split(' ').skip_while(|word| *word != "--name").nth(1).unwrap();
        assert_has(&calls, &[&format!("\nrm --force {name}\n")]);
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        (output.status.code().unwrap(), text, calls)
    }
}

fn composing() -> OtherFunction {
    OtherFunction::serve(V1, |_, response| compose(response, "a", &thing(&json!(1))))
}

fn silent() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    (listener, address)
}

#[test]
fn docker_or_podman_starts_a_function_on_loopback_and_removes_it() {
    for engine in ["docker", "podman"] {
        let function = composing();
        let (code, output, calls) = Run::start(engine, "", &function.address, "", &[]).end();
        assert_eq!(code, 0, "{engine}: {output}");
        assert_has(&output, &["1 to create"]);
        assert_has(
            &calls,
            &["--publish 127.0.0.1::9443 --pull=missing example.org/other:v1 --insecure\n"],
        );
    }
}

#[test]
fn annotations_choose_the_image_and_its_environment_but_cannot_publish_or_keep_it() {
    let annotations = [
        "image: local",
        "pull-policy: Never",
        "env: 'A=1,HOME,B=2'",
        "publish-address: 0.0.0.0",
        "cleanup: Orphan",
    ];
    let annotations = annotations.map(|it| format!("render.crossplane.io/runtime-docker-{it}"));
    let function = composing();
    let (_, output, calls) =
        Run::start("docker", &annotations.join(", "), &function.address, "", &[]).end();
    assert_has(&calls, &["127.0.0.1::9443 --pull=never --env A=1 --env B=2 local --insecure\n"]);
    assert_has(&output, &["in spite of render.crossplane.io/runtime-docker-cleanup"]);
}

/// An engine accepts connections, and closes them, until the function in the container listens.
#[test]
fn a_container_that_is_slow_to_listen_is_waited_for() {
    let (function, (listener, address)) = (composing(), silent());
    let run = Run::start("docker", "", &address, "", &[]);
    listener.set_nonblocking(true).unwrap();
    let accept = || {
        let (stream, _) = eventually(|| listener.accept().ok());
        stream.set_nonblocking(false).unwrap();
        stream
    };
    for reads_first in [false, true, false] {
        let mut early = accept();
        assert!(!reads_first || early.read(&mut [0; 4096]).unwrap() > 0);
    }
    let (outer, inner) = (accept(), TcpStream::connect(&function.address).unwrap());
    for (from, to) in [(&outer, &inner), (&inner, &outer)] {
        let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
        thread::spawn(move || io::copy(&mut from, &mut to));
    }
    assert_has(&run.end().1, &["1 to create"]);
}

#[test]
fn a_container_is_removed_after_a_time_out() {
    let (_listener, address) = silent();
    let (code, output, _) =
        Run::start("docker", "", &address, "", &["--function-timeout=50ms"]).end();
    assert_eq!(code, 1);
    assert_has(&output, &["gave no answer"]);
}

#[test]
fn a_container_that_exits_shows_its_log() {
    let (code, output, _) = Run::start("docker", "", "", "", &[]).end();
    assert_eq!(code, 1);
    assert_has(&output, &[r#"step "theirs": other cannot be started"#, "the last line of the log"]);
}

#[test]
fn an_image_that_cannot_be_pulled_gives_the_engines_words() {
    let (code, output, _) = Run::start("docker", "", "", "fail", &[]).end();
    assert_eq!(code, 1);
    assert_has(&output, &["docker create failed: no such image"]);
}

fn interrupt(signal: &str, trouble: &str, after: &str) -> i32 {
    let (_listener, address) = silent();
    let run = Run::start("docker", "", &address, trouble, &[]);
    eventually(|| Run::calls(&run.folder).contains(after).then_some(()));
    let kill = format!("kill -{signal} {}", run.child.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    run.end().0
}

#[test]
fn a_container_is_removed_on_ctrl_c() {
    assert_eq!(interrupt("INT", "", "\nport "), 130);
}

#[test]
fn a_signal_ends_a_plan_that_nobody_reads_after_its_container_is_gone() {
    let more_than_a_pipe_holds = json!("x".repeat(2 << 20));
    let function = OtherFunction::serve(V1, move |_, response| {
        compose(response, "a", &thing(&more_than_a_pipe_holds));
    });
    let mut run = Run::start("docker", "", &function.address, "", &["--output=json"]);
    run.child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    let kill = format!("kill {}", run.child.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    assert_eq!(eventually(|| run.child.try_wait().unwrap()).code(), Some(143));
}

#[test]
fn a_container_is_removed_on_sigterm_while_its_image_is_pulled() {
    assert_eq!(interrupt("TERM", "hang", "--insecure\n"), 143);
}

#[test]
fn a_package_that_would_be_a_flag_is_refused() {
    let ran = plan(&folder("", "--privileged"), &["--functions=f.yaml"]);
    assert_has(&ran.stderr, &["f.yaml:1:1", r#""--privileged" is no image"#]);
}

#[test]
fn without_an_engine_it_says_what_else_to_do() {
    let folder = folder("", "example.org/other:v1");
    let output =
        command(&folder, &["plan", ".", "--functions=f.yaml"]).env("PATH", folder.path()).output();
    let stderr = String::from_utf8(output.unwrap().stderr).unwrap();
    assert_has(&stderr, &["neither docker nor podman", "--function NAME=ADDRESS"]);
}
