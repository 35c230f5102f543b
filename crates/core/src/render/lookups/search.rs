//! Finds objects for a look-up or a template, and keeps an XR to the namespaces that it may read.

use std::collections::BTreeMap;

use rollout_base::limits::Exhausted;
use rollout_wire::{
    Document, GroupKind, Text,
    proto::{Capability, MatchLabels, ResourceSelector, resource_selector::Match},
};

use crate::{call::Call, kube::query::Query};

/// The namespaces that are searched. A cluster-scoped object is within any reach.
#[derive(PartialEq)]
pub enum Reach {
    /// The XR's own. A cluster-scoped XR lists all, and finds no name in any.
    Own,
    Namespace(Text),
    All,
}

impl Reach {
    pub fn new(namespace: Option<Text>, all_namespaces: bool) -> Self {
        namespace.map_or(if all_namespaces { Self::All } else { Self::Own }, Self::Namespace)
    }
}

pub struct Search<'s> {
    pub api_version: &'s str,
    pub kind: &'s str,
    pub name: Option<Text>,
    pub labels: BTreeMap<String, String>,
    pub reach: Reach,
}

pub enum Answer {
    Pending,
    /// By namespace and name. A name gives one object at most.
    Found {
        objects: Vec<Document>,
        /// Another namespace has a match, and the input doesn't say which namespaces it means.
        hides_some: bool,
    },
    /// Why any answer would be a guess, and the fix.
    Unclear(&'static str),
}

impl Search<'_> {
    pub fn run(
        &self,
        call: &mut Call,
        query: impl Fn(ResourceSelector) -> Query,
    ) -> Result<Answer, Exhausted> {
        let own = Some(call.xr.meta("namespace")).filter(|namespace| !namespace.is_empty());
        let selectors = self.selectors(call, own.as_ref());
        // Crossplane selects by a name or by labels, but never by both.
        let is_by_name = selectors.iter().all(|it| matches!(it.r#match, Some(Match::MatchName(_))));
        let name = self.name.as_ref().filter(|_| !is_by_name);
        let matches = |object: &&Document| {
            name.is_none_or(|name| object.meta("name") == *name) && object.has_labels(&self.labels)
        };
        // All are asked for before any is missed, so that every call has the same requirements.
        let answers: Vec<_> = selectors.into_iter().map(|it| call.require(query(it))).collect();
        let Some(answers) = answers.into_iter().collect::<Option<Vec<_>>>() else {
            return Ok(Answer::Pending);
        };
        let answer = answers.into_iter().find(|answer| !answer.is_empty()).unwrap_or_default();
        call.budget.spend(20 * answer.len() * (1 + self.labels.len()))?;

        let allowed = match &self.reach {
            Reach::Own => own.as_ref(),
            Reach::Namespace(namespace) => Some(namespace),
            Reach::All => None,
        };
        let is_within_reach = |object: &Document| {
            let namespace = object.meta("namespace");
            namespace.is_empty() || allowed.is_none_or(|allowed| namespace == *allowed)
        };
        let (mut objects, hidden): (Vec<_>, Vec<_>) =
            answer.iter().filter(matches).cloned().partition(is_within_reach);
        // Crossplane 1 answers in any order.
        objects.sort_by_cached_key(|object| (object.meta("namespace"), object.meta("name")));

        let was_out_of_sight = call.request.is_answered_by_v1
            && matches!(self.reach, Reach::Namespace(_))
            && self.labels.is_empty()
            && !self.is_known_cluster_scoped();
        Ok(match (&self.name, objects.len()) {
            (Some(_), 0) if was_out_of_sight => Answer::Unclear(
                "Crossplane 1 finds an object in a namespace only by its labels; add matchLabels",
            ),
            (Some(_), 2..) => Answer::Unclear(
                "several namespaces have an object of that name; set namespace, or add matchLabels",
            ),
            _ => Answer::Found {
                objects,
                hides_some: self.reach == Reach::Own && !hidden.is_empty(),
            },
        })
    }

    fn selectors(&self, call: &Call, own: Option<&Text>) -> Vec<ResourceSelector> {
        let selector = |namespace: Option<&Text>, by| ResourceSelector {
            api_version: self.api_version.to_owned(),
            kind: self.kind.to_owned(),
            namespace: namespace.map(Text::to_string),
            r#match: Some(by),
        };
        let by_labels = |within| {
            selector(within, Match::MatchLabels(MatchLabels { labels: self.labels.clone() }))
        };
        let by_name = |within, name: &Text| selector(within, Match::MatchName(name.to_string()));
        // Crossplane 1 ignores the namespace, and so can't find an object in one by its name.
        let may_need_labels = !self.labels.is_empty()
            && !self.is_known_cluster_scoped()
            && !call.request.advertises(Capability::RequiredResources);
        match (&self.name, &self.reach) {
            (Some(name), Reach::Own) if self.is_known_cluster_scoped() => vec![by_name(None, name)],
            (Some(name), Reach::Namespace(it)) if !may_need_labels => vec![by_name(Some(it), name)],
            (_, Reach::Namespace(namespace)) => vec![by_labels(Some(namespace))],
            // Asking for a Secret outside any namespace fails the reconcile.
            (Some(name), Reach::Own) if own.is_none() || self.group_kind().is("", "Secret") => {
                vec![by_name(own, name)]
            }
            // The kind's scope is not known, and `crossplane render` matches a namespace exactly.
            (Some(name), Reach::Own) => vec![by_name(own, name), by_name(None, name)],
            // A list within a namespace would lack the objects of a cluster-scoped kind.
            (None, Reach::Own) | (_, Reach::All) => vec![by_labels(None)],
        }
    }

    fn group_kind(&self) -> GroupKind {
        GroupKind::new(&self.api_version.into(), self.kind.into())
    }

    fn is_known_cluster_scoped(&self) -> bool {
        self.group_kind().is("apiextensions.crossplane.io", "EnvironmentConfig")
    }
}
