//! Lists the mutants that rubric 3 adds, and runs nothing.

mod common;

use common::{mutants_of, parse_under};

/// Each body has just these mutants of `operator`.
fn hold(operator: &str, table: &[(&str, &[&str])]) {
    for (body, expected) in table {
        assert_eq!(mutants_of(3, body, |name| name == operator), *expected, "{operator} in {body}");
    }
}

#[test]
fn effects_are_dropped_and_local_assignments_are_not() {
    hold(
        "drop-effect",
        &[
            ("db.commit();", &[";"]),
            ("this.n = 1;", &[";"]),
            ("n++;", &[";"]),
            ("delete a.b;", &[";"]),
            ("outer = 1;", &[";"]),
            ("let n; n = 1;", &[]),
            ("console.log(a);", &[]),
        ],
    );
}

#[test]
fn no_forced_condition_implies_another() {
    hold(
        "force-condition",
        &[
            ("if (a) g();", &["if (a || true) g();", "if (a && false) g();"]),
            (
                "if (a && b) g();",
                &["if ((a || true) && b) g();", "if (a && (b || true)) g();", "if (a && b && false) g();"],
            ),
            ("if (a ?? b) g();", &["if ((a ?? b) || true) g();", "if ((a ?? b) && false) g();"]),
            ("while (a) g();", &["while (a && false) g();"]),
            ("while (true) g();", &[]),
        ],
    );
}

#[test]
fn a_short_cut_is_only_forced_false() {
    hold(
        "force-condition",
        &[
            ("if (a.t) { clearTimeout(a.t); }", &["if (a.t && false) { clearTimeout(a.t); }"]),
            (
                "if (a) clearTimeout(b);",
                &["if (a || true) clearTimeout(b);", "if (a && false) clearTimeout(b);"],
            ),
            ("if (a > 0) await new Promise((go) => setTimeout(go, a));", &[]),
            ("if (a) debug('%s', a);", &[]),
            (
                "if (a && a instanceof B) g();",
                &["if (a && (a instanceof B || true)) g();", "if (a && a instanceof B && false) g();"],
            ),
        ],
    );
}

#[test]
fn an_await_is_dropped_unless_nothing_comes_after_it_and_nothing_waits() {
    for (body, count) in [
        ("void a.then(async () => { if (b) await g(); });", 0),
        ("a.on('end', async () => { await g(); await h(); });", 1),
        ("a.on('end', async () => { try { await g(); } catch {} });", 1),
        ("return a.then(async () => { await g(); });", 1),
        ("a.use(async () => { await g(); });", 1),
    ] {
        assert_eq!(mutants_of(3, body, |name| name == "drop-await").len(), count, "{body}");
    }
}

#[test]
fn a_clock_gives_nothing_since_one_more_would_be_as_right() {
    hold("change-result", &[("return Date.now();", &["return null;"])]);
}

#[test]
fn nullish_guards_are_dropped() {
    hold("drop-optional", &[("g(a?.b);", &["g(a.b);"]), ("g(a?.[0]);", &["g(a[0]);"])]);
    hold("drop-fallback", &[("g(a ?? b);", &["g(a);"])]);
}

#[test]
fn a_call_gives_way_to_what_it_works_on() {
    hold(
        "unwrap-call",
        &[
            ("const x = hash(a, b);", &["const x = a;"]),
            ("const x = a.clone();", &["const x = a;"]),
            ("const x = this.load();", &[]),
            ("send(a);", &[]),
            ("for (const b of Array.from(a)) g(b);", &[]),
            ("for (const b of Array.from(a, h)) g(b);", &["for (const b of a) g(b);"]),
        ],
    );
}

#[test]
fn errors_are_swapped_dropped_and_thrown_again() {
    hold("swap-error", &[("throw new E(a);", &[r#"throw new Error("?");"#])]);
    hold("drop-raise", &[("throw new E(a);", &[";"])]);
    assert_eq!(mutants_of(3, "try { g(); } catch {}", |name| name == "raise-again").len(), 1);
    hold("empty-handler", &[("try { g(); } catch {}", &[])]);
}

#[test]
fn noise_has_no_mutant() {
    for body in [
        "if (import.meta.vitest) g(1);",
        "if (process.env.NODE_ENV !== 'production') a.debug = true;",
        "sleep(2);",
        "let x: 1;",
        "if (a > 1) console.log(n + 1);",
    ] {
        assert_eq!(mutants_of(3, body, |name| !["delay", "drop-emit"].contains(&name)), [""; 0], "{body}");
    }
}

#[test]
fn a_field_is_emptied_in_earnest_only_outside_its_constructor() {
    let effects = |method: &str| {
        let sites = parse_under(3, &format!("class A {{ {method}() {{ this.a = undefined; }} }}")).sites;
        sites.iter().filter(|site| site.operator == "drop-effect").count()
    };
    assert_eq!([effects("constructor"), effects("reset")], [0, 1]);
}

#[test]
fn a_bound_is_noise_only_where_reading_past_it_changes_nothing() {
    hold(
        "shift-boundary",
        &[
            ("if (i < s.length && s[i] === '=') g();", &[]),
            ("if (i < s.length && s[i] !== '=') g();", &["if (i <= s.length && s[i] !== '=') g();"]),
            ("if (i < s.length && t[i] === '=') g();", &["if (i <= s.length && t[i] === '=') g();"]),
        ],
    );
}

#[test]
fn what_only_looks_like_noise_has_mutants() {
    for (body, operator) in [
        ("if (__DEV__ && a) g();", "force-condition"),
        ("g({ onMessage: (a) => { send(a); } });", "drop-effect"),
        ("g({ description: clean(a) });", "unwrap-call"),
        ("g({ onMessage: on ? (a) => { send(a); } : undefined });", "drop-effect"),
        ("a && g(import.meta.env.API, n - 1);", "swap-operator"),
        ("if (process.env.NODE_ENV === 'production') g();", "drop-effect"),
        ("if (process.env.NODE_ENV !== 'production') {} else g();", "drop-effect"),
        ("const x = DEFAULTS.clone();", "unwrap-call"),
        ("try { g(); } catch { return []; }", "empty-handler"),
    ] {
        assert!(!mutants_of(3, body, |name| name == operator).is_empty(), "{body}");
    }
}

#[test]
fn a_mutant_never_continues_the_line_before_it() {
    let mutants = mutants_of(3, "const y = x\n// dump(y);\nconsole.log(g(y))", |name| name == "mute-emit");
    assert!(mutants[0].contains("\n;("), "{mutants:?}");
}

#[test]
fn a_function_that_no_node_encloses_is_named_for_its_call() {
    let source = "router.get('/admin', (a) => a.map((b) => b));\nrouter.use(() => 1);";
    let names =
        |version| Vec::from_iter(parse_under(version, source).nodes.into_iter().map(|node| node.qualname));
    assert_eq!(names(3), ["router.get(/admin)", "router.use()"]);
    assert_eq!(names(2), [""; 0]);
}
