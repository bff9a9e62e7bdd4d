//! Cholesky's factorisation on all threads. Its blocks are fixed, so that its bits do not depend on their number.

use faer::linalg::matmul::matmul;
use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, MatMut, Par, Side};
use rayon::prelude::*;

/// The columns of a block. Tuned on hadron gases, whose matrices have 600 to 4,000 rows.
const BLOCK: usize = 96;

/// Replaces the lower triangle of a matrix by L, with L Lᵀ the matrix. It fails unless that is positive definite.
pub(super) fn factorise(mut rest: MatMut<f64>) -> Option<()> {
    while rest.ncols() > 0 {
        let width = BLOCK.min(rest.ncols());
        let (mut corner, _, mut panel, mut trailing) = rest.split_at_mut(width, width);
        corner.copy_from(corner.rb().llt(Side::Lower).ok()?.L());
        let (mut rows, mut columns) = (vec![], vec![]);
        let (mut panel_left, mut trailing_left) = (panel.rb_mut(), trailing.rb_mut());
        while panel_left.nrows() > 0 {
            let step = BLOCK.min(panel_left.nrows());
            let (first_rows, first_columns);
            (first_rows, panel_left) = panel_left.split_at_row_mut(step);
            (first_columns, trailing_left) = trailing_left.split_at_col_mut(step);
            rows.push(first_rows);
            columns.push(first_columns);
        }
        rows.into_par_iter()
            .for_each(|rows| solve_lower_triangular_in_place(corner.rb(), rows.transpose_mut(), Par::Seq));
        columns.into_par_iter().enumerate().with_max_len(1).for_each(|(n, columns)| {
            let below = panel.rb().split_at_row(n * BLOCK).1;
            let beside = below.subrows(0, columns.ncols()).transpose();
            matmul(columns.split_at_row_mut(n * BLOCK).1, Accum::Add, below, beside, -1.0, Par::Seq);
        });
        rest = trailing;
    }
    Some(())
}
