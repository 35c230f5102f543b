//! `rolloutKinds[].target`: the kind of managed resource that carries a RolloutKind.

use rollout_base::fault::{Place, quote};
use rollout_wire::{GroupKind, Text};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{input::compiler::Compiler, kube::request};

const DEFAULT_ENDPOINT: &str = "https://saasservicemgmt.googleapis.com";

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct TargetSpec {
    /// Such as `tf.m.upbound.io/v1beta1`, for provider-terraform. Default: provider-opentofu's or
    /// provider-http's, in the XR's scope.
    api_version: String,
    /// `Workspace` (default), provider-http's `Request`, or a provider's own kind, such as
    /// `RolloutKind`.
    kind: String,
    /// For a Workspace: `google-beta` (default) or `google`.
    terraform_provider: Option<TerraformProvider>,
    /// For a Request: where to send it, and so the token. Default
    /// `https://saasservicemgmt.googleapis.com`.
    endpoint: Option<String>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum TerraformProvider {
    GoogleBeta,
    Google,
}

/// Without an `api_version`, it is the one for the XR's scope.
#[derive(Debug)]
pub enum Target {
    Workspace { api_version: Option<Text>, terraform_provider: &'static str },
    Request { api_version: Option<Text>, endpoint: Text },
    Native { api_version: Text, kind: Text },
}

impl Compiler {
    pub(super) fn target(&mut self, spec: &TargetSpec, place: Place) -> Target {
        self.plain(&spec.api_version, place.field("apiVersion"));
        self.plain(&spec.kind, place.field("kind"));
        let api_version =
            Some(Text::from(spec.api_version.as_str())).filter(|text| !text.is_empty());
        let is_http = request::API_VERSIONS.contains(&&*spec.api_version);
        let target = match (&*spec.kind, api_version) {
            (kind @ ("" | "Request"), api_version)
                if is_http || kind == "Request" && api_version.is_none() =>
            {
                Target::Request { api_version, endpoint: self.endpoint(spec, place) }
            }
            ("" | "Workspace", api_version) => {
                let terraform_provider = match spec.terraform_provider {
                    Some(TerraformProvider::Google) => "google",
                    Some(TerraformProvider::GoogleBeta) | None => "google-beta",
                };
                Target::Workspace { api_version, terraform_provider }
            }
            (kind, api_version) => {
                if api_version.is_none() {
                    let message = "is required for a kind other than Workspace or Request; add it";
                    self.faults.add(place.field("apiVersion"), message);
                }
                Target::Native { api_version: api_version.unwrap_or_default(), kind: kind.into() }
            }
        };
        let is_request = matches!(target, Target::Request { .. });
        if spec.terraform_provider.is_some() && !matches!(target, Target::Workspace { .. }) {
            self.faults.add(place.field("terraformProvider"), "is for a Workspace only; remove it");
        }
        if let Some(why) = why_unfit(spec).filter(|_| !is_request) {
            let message = format!(
                "{} can't carry a RolloutKind, since {why}; use {{kind: Request}}, or leave target out \
                 for a Workspace",
                quote(format!("{} {}", spec.api_version, spec.kind).trim_end())
            );
            self.faults.add(place, message);
        } else if spec.endpoint.is_some() && !is_request {
            self.faults.add(place.field("endpoint"), "is for a Request only; remove it");
        }
        target
    }

    fn endpoint(&mut self, spec: &TargetSpec, target: Place) -> Text {
        let place = target.field("endpoint");
        let endpoint = spec.endpoint.as_deref().unwrap_or(DEFAULT_ENDPOINT);
        // The token goes there, so an XR's author must have no say in it.
        if self.plain(endpoint, place).is_some() && !is_base_url(endpoint) {
            let message = format!(
                "must be a URL such as {DEFAULT_ENDPOINT}, without a user, a query or a fragment"
            );
            self.faults.add(place, message);
        }
        endpoint.trim_end_matches('/').into()
    }
}

fn is_base_url(text: &str) -> bool {
    let is_http = |uri: http::Uri| {
        matches!(uri.scheme_str(), Some("https" | "http"))
            && uri.host().is_some_and(|it| !it.is_empty())
    };
    !text.contains(['@', '?', '#', '{', '}']) && text.parse().is_ok_and(is_http)
}

/// For the API groups that are known to take a body of another shape.
fn why_unfit(spec: &TargetSpec) -> Option<&'static str> {
    let group = GroupKind::new(&spec.api_version.as_str().into(), Text::new()).group;
    let is_workspace = matches!(&*spec.kind, "" | "Workspace");
    Some(match &*group.replacen(".m.", ".", 1) {
        _ if spec.api_version.is_empty() => return None,
        "http.crossplane.io" => "of provider-http's kinds only a v1alpha2 Request can",
        "opentofu.upbound.io" | "tf.upbound.io" if !is_workspace => {
            "of that provider's kinds only a Workspace can"
        }
        "helm.crossplane.io" | "kubernetes.crossplane.io" => "that provider can't call GCP",
        group if group.ends_with(".cnrm.cloud.google.com") => {
            "Config Connector's kinds have no spec.forProvider"
        }
        group if !group.contains('.') || group.ends_with(".k8s.io") => "it is no managed resource",
        _ => return None,
    })
}
