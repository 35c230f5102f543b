//! The Gateway API, and other kinds that bring traffic in.

use super::{FAILED, INVALID};
use crate::kube::health::{
    Reasons::Except,
    Sign::{self, All, Any, Breaks, Condition, Entry, Field, Not},
    routes,
    rule::{Clause, Rule, kinds},
    sign::{is_false, is_true},
};

const ACCEPTED: Clause = (is_true("Accepted"), "is not accepted");
const REFUSED: Sign = Condition("Accepted", "False", Except(&["Pending"]));

pub const GATEWAY_API: &[Rule] = &[
    kinds(&["GatewayClass"]).need(&[ACCEPTED]),
    // A listener need not be programmed, since its certificate may come after the Gateway.
    kinds(&["Gateway", "ListenerSet"])
        .need(&[ACCEPTED, (is_true("Programmed"), "is not programmed")])
        .fail_on(&[
            (REFUSED, "is not accepted"),
            (Entry("listeners", &Any(&[REFUSED, is_true("Conflicted")])), "has a refused listener"),
        ]),
    // The test passes over the entries of former parents.
    kinds(&["GRPCRoute", "HTTPRoute", "TCPRoute", "TLSRoute", "UDPRoute"])
        .pass(routes::route)
        .fail_on(&[(All(&[Entry("parents", &REFUSED), Breaks(routes::route)]), FAILED)]),
    // It has no status until a route uses its target.
    kinds(&["BackendTLSPolicy"])
        .need(&[(Not(&Entry("ancestors", &is_false("Accepted"))), "is rejected by a gateway")]),
    kinds(&["ReferenceGrant"]),
];

const ADMITTED: Sign = Entry("ingress", &is_true("Admitted"));

/// Each router reports for itself, and one is enough to serve the route.
pub const OPENSHIFT: &[Rule] = &[kinds(&["Route"]).need(&[(ADMITTED, "is not admitted")]).fail_on(
    &[(All(&[Entry("ingress", &is_false("Admitted")), Not(&ADMITTED)]), "is rejected by a router")],
)];

/// An orphan is not valid either, but only waits for a root to include it.
pub const CONTOUR: &[Rule] = &[kinds(&["HTTPProxy"])
    .need(&[(is_true("Valid"), "is not valid")])
    .fail_on(&[(All(&[is_false("Valid"), Field(&["currentStatus"], &["invalid"])]), INVALID)])];

const CERTIFICATE_FAILURES: &[&str] =
    &["ProvisioningFailed", "ProvisioningFailedPermanently", "RenewalFailed"];

pub const GKE: &[Rule] = &[kinds(&["ManagedCertificate"])
    .need(&[(Field(&["certificateStatus"], &["Active"]), "is not active")])
    .fail_on(&[(Field(&["certificateStatus"], CERTIFICATE_FAILURES), FAILED)])];
