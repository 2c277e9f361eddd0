//! The names of the operators in the published rubrics.

/// Return nothing in place of a value.
pub const RETURN_NOTHING: &str = "return-nothing";
/// Swap one operator for another, by the pairs in `swaps`.
pub const SWAP_OPERATOR: &str = "swap-operator";
/// Raise something that no ordinary handler expects.
pub const SWAP_RAISED_TYPE: &str = "swap-raised-type";
/// Change one number, boolean or null in an error branch.
pub const NUDGE_CONSTANT: &str = "nudge-constant";
/// Empty a handler that holds no such constant.
pub const EMPTY_HANDLER: &str = "empty-handler";
/// Drop a call to one of `methods` on one of `receivers`.
pub const DROP_EMIT: &str = "drop-emit";
/// Detect a test that takes one of `arguments`, or names one of `probes`.
pub const TIMING_TEST: &str = "timing-test";

/// All of the above. A later rubric's operators will get a list of their own.
pub const VERSION_2: [&str; 7] =
    [RETURN_NOTHING, SWAP_OPERATOR, SWAP_RAISED_TYPE, NUDGE_CONSTANT, EMPTY_HANDLER, DROP_EMIT, TIMING_TEST];
