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

/// The operators of versions 1 and 2.
pub const VERSION_2: [&str; 7] =
    [RETURN_NOTHING, SWAP_OPERATOR, SWAP_RAISED_TYPE, NUDGE_CONSTANT, EMPTY_HANDLER, DROP_EMIT, TIMING_TEST];

/// Return another value of the same type, or else nothing.
pub const CHANGE_RESULT: &str = "change-result";
/// Drop a statement that is there for what it does, such as a call or an assignment to a field.
pub const DROP_EFFECT: &str = "drop-effect";
/// Make a condition, or a part of one, always true or always false.
pub const FORCE_CONDITION: &str = "force-condition";
/// Turn `<` into `<=` and `>` into `>=`, and back.
pub const SHIFT_BOUNDARY: &str = "shift-boundary";
/// Use a call's argument or its receiver in place of its result.
pub const UNWRAP_CALL: &str = "unwrap-call";
/// Change one number or boolean outside the error branches.
pub const NUDGE_VALUE: &str = "nudge-value";
/// Drop an argument that is passed by name.
pub const DROP_KEYWORD: &str = "drop-keyword";
/// Drop a `break` or a `continue`.
pub const DROP_JUMP: &str = "drop-jump";
/// Drop a decorator.
pub const DROP_DECORATOR: &str = "drop-decorator";
/// Do not wait for an `await` that is a statement.
pub const DROP_AWAIT: &str = "drop-await";
/// Turn `a?.b` into `a.b`.
pub const DROP_OPTIONAL: &str = "drop-optional";
/// Turn `a ?? b` into `a`.
pub const DROP_FALLBACK: &str = "drop-fallback";
/// Make a function take `seconds` longer. The host tries this against timing tests alone.
pub const DELAY: &str = "delay";
/// Raise the most ordinary error, with another message.
pub const SWAP_ERROR: &str = "swap-error";
/// Raise nothing, and go on.
pub const DROP_RAISE: &str = "drop-raise";
/// Have a handler pass its error on.
pub const RAISE_AGAIN: &str = "raise-again";
/// Drop an emit whose arguments hold calls, and still evaluate those.
pub const MUTE_EMIT: &str = "mute-emit";
/// A rule: code that nobody would write a test for has no site.
pub const SKIP_NOISE: &str = "skip-noise";
/// A rule: a function that no node encloses is a node, even if it has no name.
pub const NAME_CALLBACKS: &str = "name-callbacks";
/// A rule: a site has run if any process that the tests started ran it.
pub const FOLLOW_PROCESSES: &str = "follow-processes";

/// The operators and rules of versions 1 to 3. An adapter also declares those that its language gives no site.
pub const VERSION_3: [&str; 27] = [
    RETURN_NOTHING,
    SWAP_OPERATOR,
    SWAP_RAISED_TYPE,
    NUDGE_CONSTANT,
    EMPTY_HANDLER,
    DROP_EMIT,
    TIMING_TEST,
    CHANGE_RESULT,
    DROP_EFFECT,
    FORCE_CONDITION,
    SHIFT_BOUNDARY,
    UNWRAP_CALL,
    NUDGE_VALUE,
    DROP_KEYWORD,
    DROP_JUMP,
    DROP_DECORATOR,
    DROP_AWAIT,
    DROP_OPTIONAL,
    DROP_FALLBACK,
    DELAY,
    SWAP_ERROR,
    DROP_RAISE,
    RAISE_AGAIN,
    MUTE_EMIT,
    SKIP_NOISE,
    NAME_CALLBACKS,
    FOLLOW_PROCESSES,
];

/// Make a declared limit one more, and one less.
pub const NUDGE_LIMIT: &str = "nudge-limit";
/// Drop an anchor of a regular expression, or widen a class or a count.
pub const LOOSEN_PATTERN: &str = "loosen-pattern";
/// Shift the boundary of a query's lookup, by the pairs in `swaps`.
pub const SHIFT_LOOKUP: &str = "shift-lookup";
/// Use the method or the value that is often taken for this one.
pub const SWAP_SIBLING: &str = "swap-sibling";
/// Change a string that is looked up or compared.
pub const CHANGE_STRING: &str = "change-string";
/// Drop an entry of a declared list or table.
pub const DROP_ENTRY: &str = "drop-entry";
/// Drop a link of a declared chain of calls.
pub const DROP_LINK: &str = "drop-link";
/// Drop one of a query's filters.
pub const DROP_FILTER: &str = "drop-filter";
/// Give a refusal another status.
pub const CHANGE_STATUS: &str = "change-status";
/// Empty a hook's list of dependencies.
pub const EMPTY_DEPENDENCIES: &str = "empty-dependencies";
/// Drop an attribute of a JSX element.
pub const DROP_ATTRIBUTE: &str = "drop-attribute";
/// Put a JSX element's children in its place.
pub const UNWRAP_ELEMENT: &str = "unwrap-element";
/// A rule: a class's body, and a statement at the top of a module, is a node if it holds logic.
pub const DECLARATIONS: &str = "declarations";
/// A rule: an edit that no test could notice, or that can only crash, is no mutant.
pub const SKIP_FUTILE: &str = "skip-futile";

/// The operators and rules that version 4 adds.
pub const NEW_IN_VERSION_4: [&str; 14] = [
    NUDGE_LIMIT,
    LOOSEN_PATTERN,
    SHIFT_LOOKUP,
    SWAP_SIBLING,
    CHANGE_STRING,
    DROP_ENTRY,
    DROP_LINK,
    DROP_FILTER,
    CHANGE_STATUS,
    EMPTY_DEPENDENCIES,
    DROP_ATTRIBUTE,
    UNWRAP_ELEMENT,
    DECLARATIONS,
    SKIP_FUTILE,
];
