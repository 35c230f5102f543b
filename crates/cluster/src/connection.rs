//! Reads and annotates objects of any kind, and says plainly why that fails.

use std::{path::PathBuf, time::Duration};

use kube::{
    Api, Client, Config, Discovery,
    api::{ApiResource, DynamicObject, ListParams, Patch, PatchParams},
    config::{KubeConfigOptions, Kubeconfig},
    core::TypeMeta as Types,
    discovery::{ApiCapabilities, Scope},
};
use rollout_base::fault::{quote, some_of};
use rollout_plan::{Failure, Live, TypeMeta};
use serde_json::{Value as Json, json};
use tokio::runtime::Runtime;

const PAGE: u32 = 100;
const TIMEOUT: Duration = Duration::from_secs(30);

/// As kubectl's flags of these names.
pub struct Access {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
}

pub struct Connection {
    client: Client,
    discovery: Discovery,
    runtime: Runtime,
}

pub struct Kind {
    pub resource: ApiResource,
    pub is_namespaced: bool,
}

impl From<(ApiResource, ApiCapabilities)> for Kind {
    fn from((resource, capabilities): (ApiResource, ApiCapabilities)) -> Self {
        Self { resource, is_namespaced: capabilities.scope == Scope::Namespaced }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The API server's own sentence names the user, the verb and the resource.
    #[error("a right is missing: {0}")]
    Forbidden(String),
    #[error("{0}")]
    Other(String),
}

impl From<kube::Error> for Error {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) if status.is_forbidden() => Self::Forbidden(status.message),
            kube::Error::Api(status) => {
                Self::Other(format!("the cluster refuses: {}", status.message))
            }
            other => Self::Other(format!("cannot reach the cluster: {}", root_cause(&other))),
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::failed(error)
    }
}

fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |it| it.source()).last().unwrap_or(error).to_string()
}

impl Connection {
    pub fn open(access: &Access) -> Result<Self, Failure> {
        let unusable = |error: kube::config::KubeconfigError| {
            Failure::Failed(format!(
                "cannot use the kubeconfig: {error}; see --kubeconfig and --context"
            ))
        };
        let file = access.kubeconfig.as_ref().map_or_else(Kubeconfig::read, Kubeconfig::read_from);
        let options =
            KubeConfigOptions { context: access.context.clone(), ..KubeConfigOptions::default() };
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let runtime = runtime.map_err(Failure::failed)?;
        let (client, discovery) = runtime.block_on(async {
            let config = Config::from_custom_kubeconfig(file.map_err(unusable)?, &options).await;
            let mut config = config.map_err(unusable)?;
            (config.connect_timeout, config.read_timeout) = (Some(TIMEOUT), Some(TIMEOUT));
            let client = Client::try_from(config).map_err(Error::from)?;
            let discovery = Discovery::new(client.clone()).run_aggregated().await;
            Ok::<_, Failure>((client, discovery.map_err(Error::from)?))
        })?;
        Ok(Self { client, discovery, runtime })
    }

    /// The namespace of the kubeconfig's context.
    pub fn namespace(&self) -> &str {
        self.client.default_namespace()
    }

    pub(crate) fn kind_of(&self, (api_version, kind): TypeMeta) -> Result<Kind, Failure> {
        let types = Types { api_version: api_version.to_owned(), kind: kind.to_owned() };
        let found = self.discovery.resolve_typemeta(&types).map(Kind::from);
        found.ok_or_else(|| {
            Failure::Failed(format!("the cluster has no kind {kind} in {api_version}"))
        })
    }

    /// By its name or its plural in any case, with `.GROUP` if that is ambiguous.
    pub(crate) fn kind_named(&self, name: &str) -> Result<Kind, Failure> {
        let (short, group) =
            name.split_once('.').map_or((name, None), |(it, group)| (it, Some(group)));
        let groups = self.discovery.groups_alphabetical().into_iter();
        let all = groups.filter(|it| group.is_none_or(|group| group == it.name()));
        let is_named = |it: &ApiResource| {
            [&it.kind, &it.plural].iter().any(|it| it.eq_ignore_ascii_case(short))
        };
        let mut found: Vec<Kind> = all
            .flat_map(kube::discovery::ApiGroup::resources_by_stability)
            .filter(|(resource, _)| is_named(resource))
            .map(Kind::from)
            .collect();
        if found.len() > 1 {
            let names =
                found.iter().map(|it| format!("{}.{}", it.resource.plural, it.resource.group));
            return Err(Failure::Usage(format!(
                "{} is one of {}; say which",
                quote(name),
                some_of(names, 8)
            )));
        }
        found
            .pop()
            .ok_or_else(|| Failure::Failed(format!("the cluster has no kind {}", quote(name))))
    }

    fn api(&self, kind: &Kind, namespace: &str) -> Api<DynamicObject> {
        if kind.is_namespaced && !namespace.is_empty() {
            Api::namespaced_with(self.client.clone(), namespace, &kind.resource)
        } else {
            Api::all_with(self.client.clone(), &kind.resource)
        }
    }

    /// An object of a namespaced kind is not found outside a namespace.
    pub(crate) fn read(
        &self,
        kind: &Kind,
        namespace: &str,
        name: &str,
    ) -> Result<Option<Json>, Error> {
        if name.is_empty()
            || name.contains(['/', '?', '%'])
            || kind.is_namespaced && namespace.is_empty()
        {
            return Ok(None);
        }
        let found = self.runtime.block_on(self.api(kind, namespace).get_opt(name))?;
        Ok(found.map(|object| typed(&object, kind)))
    }

    pub(crate) fn read_all(
        &self,
        kind: &Kind,
        namespace: &str,
        selector: &str,
    ) -> Result<Vec<Json>, Error> {
        let (api, mut all) = (self.api(kind, namespace), Vec::new());
        let mut parameters = ListParams::default().labels(selector).limit(PAGE);
        loop {
            let page = self.runtime.block_on(api.list(&parameters))?;
            all.extend(page.items.iter().map(|object| typed(object, kind)));
            parameters.continue_token = page.metadata.continue_.filter(|it| !it.is_empty());
            if parameters.continue_token.is_none() {
                return Ok(all);
            }
        }
    }

    /// The UID keeps the write from reaching another object of that name. `None` removes it.
    pub(crate) fn annotate(
        &self,
        object: &Json,
        name: &str,
        value: Option<&str>,
    ) -> Result<(), Failure> {
        let text = |value: &Json| value.as_str().unwrap_or_default().to_owned();
        let kind = self.kind_of((&text(&object["apiVersion"]), &text(&object["kind"])))?;
        let metadata = &object["metadata"];
        let patch = Patch::Merge(
            json!({"metadata": {"uid": metadata["uid"], "annotations": {name: value}}}),
        );
        let parameters = PatchParams {
            field_manager: Some("function-rollout".to_owned()),
            ..PatchParams::default()
        };
        let api = self.api(&kind, &text(&metadata["namespace"]));
        self.runtime
            .block_on(api.patch(&text(&metadata["name"]), &parameters, &patch))
            .map_err(Error::from)?;
        Ok(())
    }
}

/// The items of a list of built-in objects come without their type.
fn typed(object: &DynamicObject, kind: &Kind) -> Json {
    let mut json = json!(object);
    (json["apiVersion"], json["kind"]) =
        (json!(kind.resource.api_version), json!(kind.resource.kind));
    json
}

impl Live for Connection {
    fn get(&self, of: TypeMeta, namespace: &str, name: &str) -> Result<Option<Json>, Failure> {
        Ok(self.read(&self.kind_of(of)?, namespace, name)?)
    }

    fn list(&self, of: TypeMeta, namespace: &str, selector: &str) -> Result<Vec<Json>, Failure> {
        Ok(self.read_all(&self.kind_of(of)?, namespace, selector)?)
    }

    fn schemas(&self, api_version: &str) -> Result<Option<Json>, Failure> {
        let (group, version) = api_version.rsplit_once('/').unwrap_or(("", api_version));
        if !self.discovery.get(group).is_some_and(|it| it.versions().any(|it| it == version)) {
            return Ok(None);
        }
        let root = if group.is_empty() { "api" } else { "apis" };
        let request =
            http::Request::get(format!("/openapi/v3/{root}/{api_version}")).body(Vec::new());
        match self.runtime.block_on(self.client.request(request.map_err(Failure::failed)?)) {
            Ok(document) => Ok(Some(document)),
            // A new kind is served a moment before its schema is published.
            Err(kube::Error::Api(status)) if status.code == 404 => Ok(None),
            Err(error) => Err(Error::from(error).into()),
        }
    }
}
