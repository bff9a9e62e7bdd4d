//! From the metric and the extrinsic curvature to the conformal variables.

use kernel::math::{exp, ln};

use crate::fields::Fields;

/// The conformal variables of `adm`, whose `metric` is γᵢⱼ and whose `a` is Kᵢⱼ. Its `w` and `k` are not read.
pub fn conformal(adm: Fields) -> Fields {
    let w = exp(-1.0 / 6.0 * ln(adm.metric.determinant()));
    let (metric, curvature) = (adm.metric.map(|component| w * w * component), adm.a.map(|component| w * w * component));
    let metric_uu = metric.cofactors();
    Fields { w, metric, k: metric_uu.contract(curvature), a: curvature.trace_free(metric, metric_uu), ..adm }
}
