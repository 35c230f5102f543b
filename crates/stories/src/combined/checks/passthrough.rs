//! Another function's resource and status arrive as it wrote them.

use rollout_simulate::Reconciled;

use super::Finding;
use crate::combined::oracle::{BYSTANDER, bystander, without_our_marks};

/// A step with windows gives every resource its marks.
pub fn check(done: &Reconciled, has_schedule: bool) -> Finding {
    let body = done.desired.get(BYSTANDER).map(|resource| resource.body().to_json().unwrap());
    let body = body.map(|it| if has_schedule { without_our_marks(&it) } else { it });
    if body != Some(bystander()) {
        return Some(format!("its resource became {body:?}"));
    }
    done.desired.xr().at(&["status", BYSTANDER]).is_none().then(|| "its status is gone".to_owned())
}
