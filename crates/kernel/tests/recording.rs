//! What the recorder merges, drops and refuses.

use triskele_kernel::{Definition, Input, Output, Value, Variable, arguments, for_range, group, item, print, when};

arguments! {
    /// Two buffers.
    pub struct Buffers {
        /// Read.
        input: Input<f64>,
        /// Written.
        output: Output<f64>,
    }
}

fn source(body: fn(Buffers)) -> String {
    print::cuda(&Definition::map("test", body).record())
}

#[test]
fn equal_expressions_merge_and_unused_ones_go() {
    let text = source(|Buffers { input, output }| {
        let x = || input.get(item(0));
        let _unused = x().floor();
        output.set(item(0), (x() + 1.0).sqrt() / (1.0 + x()).sqrt());
    });
    assert_eq!((text.matches("sqrt(").count(), text.matches("floor(").count()), (1, 0));
}

#[test]
fn nothing_merges_across_scopes_or_over_writable_memory() {
    let text = source(|Buffers { input, output }| {
        let x = input.get(item(0));
        when(x.gt(0.0), || output.set(0, x.sqrt()));
        output.set(1, x.sqrt() + output.get(2).floor() + output.get(2).floor());
    });
    assert_eq!((text.matches("sqrt(").count(), text.matches("floor(").count()), (2, 2));
}

#[test]
fn constants_fold_outside_a_kernel_in_their_own_precision() {
    assert_eq!((Value::<f64>::from(3.0).powi(2) + 16.0).sqrt().constant(), Some(5.0));
    assert_eq!((1.0 / Value::<f32>::from(3.0)).constant(), Some(f64::from(1.0_f32 / 3.0)));
}

#[test]
#[should_panic(expected = "left its branch")]
fn a_value_cannot_leave_its_branch() {
    source(|Buffers { input, output }| {
        let mut escaped = Value::zero();
        when(item(0).gt(0), || escaped = input.get(0));
        output.set(0, escaped);
    });
}

#[test]
#[should_panic(expected = "leave their window")]
fn a_step_cannot_leave_its_window() {
    source(|Buffers { input, output }| output.set(0, input.run(item(0), 3).get([3])));
}

#[test]
#[should_panic(expected = "inside a branch")]
fn lanes_cannot_meet_in_a_branch() {
    Definition::group("test", |_: Buffers| when(item(0).gt(0), group::barrier)).record();
}

#[test]
#[should_panic(expected = "leave at different times")]
fn lanes_cannot_meet_in_a_loop_that_they_leave_one_by_one() {
    let kernel = Definition::group("test", |_: Buffers| {
        let turns = Variable::<i64>::new(group::lane());
        for_range(0.into()..turns.get(), |_| group::barrier());
    });
    print::catalogue(&[kernel.record()], false);
}
