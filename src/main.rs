//! The `function-rollout` binary.

fn main() -> std::process::ExitCode {
    function_rollout::main()
}
