//! Another function's resource and status arrive as it wrote them.

use rollout_simulate::Reconciled;

use super::Finding;
use crate::combined::oracle::{BYSTANDER, bystander};

pub fn check(done: &Reconciled) -> Finding {
    let body = done.desired.get(BYSTANDER).map(|resource| resource.body().to_json().unwrap());
    if body != Some(bystander()) {
        return Some(format!("its resource became {body:?}"));
    }
    done.desired.xr().at(&["status", BYSTANDER]).is_none().then(|| "its status is gone".to_owned())
}
