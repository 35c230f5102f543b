//! Where each function runs, by the file that `crossplane render` takes and by `--function`.

use std::{collections::BTreeMap, path::Path};

use rollout_base::fault::quote;

use super::client;
use crate::{
    Failure,
    files::{manifests, steps, yaml::Node},
};

const PREFIX: &str = "render.crossplane.io/";
const DEVELOPMENT_TARGET: &str = "localhost:9443";
/// They would publish a container beyond loopback, or keep it afterwards.
const IGNORED: [&str; 5] = [
    "runtime-docker-cleanup",
    "runtime-docker-name",
    "runtime-docker-network",
    "runtime-docker-publish-address",
    "runtime-docker-target",
];

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Runtime {
    /// It is running already.
    Address(String),
    Container(Image),
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Image {
    pub reference: String,
    /// In the engine's words.
    pub pull: &'static str,
    /// Each is `NAME=VALUE`.
    pub environment: Vec<String>,
}

#[derive(Default)]
pub struct Declared {
    pub runtimes: BTreeMap<String, Runtime>,
    /// By function, the package that the file names.
    pub packages: BTreeMap<String, String>,
    /// By function, the annotations of it that have no effect.
    pub ignored: BTreeMap<String, Vec<String>>,
}

impl Declared {
    pub fn read(path: Option<&Path>, addresses: &[(String, String)]) -> Result<Self, Failure> {
        let mut declared = Self::default();
        for manifest in path.map(manifests::read_all).transpose()?.unwrap_or_default() {
            let is_function = |node: &&Node| {
                steps::group(node) == "pkg.crossplane.io" && node.text("kind") == "Function"
            };
            for function in manifest.objects()?.iter().filter(is_function) {
                declared.add(function).map_err(|why| manifest.failure(function.position, &why))?;
            }
        }
        if let Some(path) = path.filter(|_| declared.runtimes.is_empty()) {
            let message = format!("{} holds no Function of pkg.crossplane.io", path.display());
            return Err(Failure::Failed(message));
        }
        for (name, address) in addresses {
            declared.ignored.remove(name);
            declared.runtimes.insert(name.clone(), Runtime::Address(address.clone()));
        }
        Ok(declared)
    }

    fn add(&mut self, function: &Node) -> Result<(), String> {
        let name = function.get("metadata").map_or("", |metadata| metadata.text("name"));
        if name.is_empty() {
            return Err("this Function has no metadata.name".to_owned());
        }
        let runtime = match annotation(function, "runtime").unwrap_or("Docker") {
            "Development" => {
                let target = annotation(function, "runtime-development-target");
                let target = target.unwrap_or(DEVELOPMENT_TARGET);
                client::endpoint(target)?;
                Runtime::Address(target.to_owned())
            }
            "Docker" => {
                let is_set = |name: &&str| {
                    annotation(function, name)
                        .is_some_and(|it| !matches!(it, "Remove" | "127.0.0.1"))
                };
                let ignored = IGNORED.into_iter().filter(is_set).map(|it| format!("{PREFIX}{it}"));
                self.ignored.insert(name.to_owned(), ignored.collect());
                Runtime::Container(image(function)?)
            }
            other => {
                let other = quote(other);
                return Err(format!("{PREFIX}runtime is {other}; use Docker or Development"));
            }
        };
        self.packages.insert(name.to_owned(), package(function).to_owned());
        match self.runtimes.insert(name.to_owned(), runtime) {
            Some(_) => Err(format!("a second Function is named {}; keep one", quote(name))),
            None => Ok(()),
        }
    }
}

/// Reads the value of `--function`.
pub fn parse_address(pair: &str) -> Result<(String, String), String> {
    let (name, address) = pair.split_once('=').ok_or("write NAME=ADDRESS")?;
    client::endpoint(address)?;
    Ok((name.to_owned(), address.to_owned()))
}

fn annotation<'n>(function: &'n Node, name: &str) -> Option<&'n str> {
    let annotations = function.get("metadata")?.get("annotations")?;
    Some(annotations.text(&format!("{PREFIX}{name}"))).filter(|value| !value.is_empty())
}

fn package(function: &Node) -> &str {
    function.get("spec").map_or("", |spec| spec.text("package"))
}

fn image(function: &Node) -> Result<Image, String> {
    let reference = annotation(function, "runtime-docker-image").unwrap_or(package(function));
    // The engine would take anything else for a flag.
    if !reference.starts_with(|first: char| first.is_ascii_alphanumeric()) {
        return Err(format!("{} is no image; name one in spec.package", quote(reference)));
    }
    let pull = match annotation(function, "runtime-docker-pull-policy").unwrap_or("IfNotPresent") {
        "IfNotPresent" => "missing",
        "Always" => "always",
        "Never" => "never",
        other => {
            return Err(format!(
                "{PREFIX}runtime-docker-pull-policy is {}; use IfNotPresent, Always or Never",
                quote(other)
            ));
        }
    };
    // Given a bare name, or one that ends in `*`, an engine would hand over our own environment.
    let is_pair = |pair: &&str| pair.split_once('=').is_some_and(|(name, _)| !name.contains('*'));
    let pairs = annotation(function, "runtime-docker-env").unwrap_or_default().split(',');
    let environment = pairs.filter(is_pair).map(str::to_owned).collect();
    Ok(Image { reference: reference.to_owned(), pull, environment })
}
