//! Compiles the protocol with protox, so that a build needs no `protoc`.

use std::{env, error::Error, fs, path::PathBuf};

use prost::Message;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=proto");
    let out = PathBuf::from(env::var("OUT_DIR")?);

    let v1 = fs::read_to_string("proto/run_function.proto")?;
    let v1beta1 = v1.replace(".fn.proto.v1;", ".fn.proto.v1beta1;");
    fs::write(out.join("run_function_v1beta1.proto"), v1beta1)?;

    let files = ["run_function.proto", "run_function_v1beta1.proto"];
    let mut descriptors = protox::compile(files, [PathBuf::from("proto"), out.clone()])?;
    for file in &mut descriptors.file {
        file.source_code_info = None;
    }
    fs::write(out.join("descriptors.bin"), descriptors.encode_to_vec())?;

    // Sorted maps, because older Crossplanes compare requirements as raw bytes.
    prost_build::Config::new().btree_map(["."]).compile_fds(descriptors)?;
    Ok(())
}
