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
            ("db.commit()", &["pass"]),
            ("self.n = 1", &["pass"]),
            ("n += 1", &["pass"]),
            ("del d[k]", &["pass"]),
            ("n = 1", &[]),
            ("global n; n = 1", &["global n; pass"]),
            ("a = self.b = c", &["a = c"]),
            ("yield a", &["False and (yield a)"]),
            ("logger.info(a)", &[]),
        ],
    );
}

#[test]
fn no_forced_condition_implies_another() {
    hold(
        "force-condition",
        &[
            ("if a: g()", &["if a or True: g()", "if a and False: g()"]),
            (
                "if a and b: g()",
                &["if (a or True) and b: g()", "if a and (b or True): g()", "if a and b and False: g()"],
            ),
            (
                "if a or b: g()",
                &["if a or b or True: g()", "if (a and False) or b: g()", "if a or (b and False): g()"],
            ),
            ("while a: g()", &["while a and False: g()"]),
            ("while True: g()", &[]),
            ("x = a or b", &["x = (a and False) or b", "x = a", "x = True or a or b"]),
            ("x = a or await b", &["x = (a and False) or await b", "x = a", "x = True or a or await b"]),
            ("x = a or []", &["x = (a and False) or []", "x = a"]),
            (
                "if os.name and b: g()",
                &["if os.name and (b or True): g()", "if os.name and b and False: g()"],
            ),
        ],
    );
    hold("swap-operator", &[("if a == b: g()", &[]), ("x = a == b", &["x = a != b"])]);
}

#[test]
fn a_short_cut_is_forced_only_the_way_that_changes_the_result() {
    hold(
        "force-condition",
        &[(
            "if a.b:  # Any?\n        for c in a.b: g(c); g(1)",
            &["if a.b and False:  # Any?\n        for c in a.b: g(c); g(1)"],
        )],
    );
    for body in [
        "if a:\n        for c in b: g(c)",
        "if a:\n        for c in a: g(c)\n        g(1)",
        "if a:\n        for c in a: g(c)\n    else: g(1)",
        "if not self.a: self.a = g()\n    return self.a",
        "if not isinstance(a, Box): a = Box(a)",
    ] {
        assert_eq!(mutants_of(3, body, |name| name == "force-condition").len(), 2, "{body}");
    }
}

#[test]
fn a_call_that_gives_nothing_is_left_undone() {
    let changed = |other: &str| {
        let module =
            parse_under(3, &format!("class A:\n  def f(self): return self.g()\n  def g(self): {other}\n"));
        let site = module.sites.iter().find(|site| site.operator == "change-result").unwrap();
        site.mutants[0].edits[0].text == "None"
    };
    assert!(changed("self.n = 1"));
    assert_eq!(["return 1", "raise NotImplementedError", "'For a subclass.'"].map(changed), [false; 3]);
}

#[test]
fn boundaries_move_unless_either_side_will_do() {
    hold(
        "shift-boundary",
        &[("x = a < b <= c", &["x = a <= b <= c", "x = a < b < c"]), ("x = a if a > b else b", &[])],
    );
}

#[test]
fn a_call_gives_way_to_what_it_works_on() {
    hold(
        "unwrap-call",
        &[
            ("x = hashed(a, b)", &["x = a"]),
            ("x = a.strip()", &["x = a"]),
            ("x = min(a, b + 1)", &["x = a", "x = (b + 1)"]),
            ("x = self.load()", &[]),
            ("x = cast(T, a)", &[]),
            ("send(a)", &[]),
            ("for b in list(a): g(b)", &[]),
            ("x = list(a)", &["x = a"]),
        ],
    );
}

#[test]
fn a_hash_gives_nothing_since_one_more_would_be_as_right() {
    hold("change-result", &[("return hash(a)", &["return None"])]);
    assert_ne!(mutants_of(3, "return hasher.hash(a)", |name| name == "change-result"), ["return None"]);
}

#[test]
fn keywords_jumps_and_awaits_are_dropped() {
    hold("drop-keyword", &[("x = g(a, key=k, n=m)", &["x = g(a,  n=m)", "x = g(a, key=k, )"])]);
    hold("drop-jump", &[("for a in b: break", &["for a in b: pass"]), ("for a in b: continue", &[])]);
    hold("drop-await", &[("await g()", &["g()"]), ("x = await g()", &[])]);
}

#[test]
fn errors_are_swapped_dropped_and_raised_again() {
    hold("swap-error", &[("raise E(a) from b", &[r#"raise Exception("?") from b"#]), ("raise", &[])]);
    hold("drop-raise", &[("raise", &["pass"])]);
    let quiet = "try: g()\n    except E: pass";
    hold(
        "raise-again",
        &[(quiet, &["try: g()\n    except E: raise"]), ("try: g()\n    except E: raise", &[])],
    );
    hold("empty-handler", &[(quiet, &[])]);
}

#[test]
fn noise_has_no_mutant() {
    for body in [
        "if TYPE_CHECKING: g(1)",
        "time.sleep(2)",
        "x: Literal[1] = a",
        "msg = 'a %d' % (n + 1)",
        "assert a < 1",
        "a.b.__doc__ = g(1)",
        "x = zip(a, b, strict=True)",
        "x = str(a)",
        "if a > 1: logger.debug('%s', n + 1)",
    ] {
        assert_eq!(mutants_of(3, body, |name| !["delay", "drop-emit"].contains(&name)), [""; 0], "{body}");
    }
    hold("mute-emit", &[("log.info(g())", &["(lambda *_, **__: None)(g())"])]);
}

#[test]
fn what_only_looks_like_noise_has_mutants() {
    for (body, operator) in [
        ("if pos.name == a: g()", "force-condition"),
        ("if not TYPE_CHECKING: g()", "drop-effect"),
        ("g(description=clean(a))", "unwrap-call"),
        ("x = load(a, strict=True)", "nudge-value"),
        ("g(description=clean(a)[:9])", "unwrap-call"),
        ("x = a or g(sys.platform, n - 1)", "swap-operator"),
        ("if not (os.name and a): g()", "force-condition"),
        ("x = DEFAULTS.copy()", "unwrap-call"),
        ("for a in b:\n        for c in a: g()\n        else: continue\n        g()", "drop-jump"),
    ] {
        assert!(!mutants_of(3, body, |name| name == operator).is_empty(), "{body}");
    }
}

#[test]
fn no_mutant_is_made_that_any_test_would_kill() {
    let source =
        "from a import clock\n@contextmanager\ndef f():\n    x = clock.now()\n    yield\n    yield from x\n";
    assert!(parse_under(3, source).sites.iter().all(|site| site.operator == "delay"));
}

#[test]
fn a_parameter_hides_an_import() {
    let module = parse_under(3, "from os import path\ndef f(path: str):\n    x = path.strip()\n");
    assert!(module.sites.iter().any(|site| site.operator == "unwrap-call"));
}

#[test]
fn only_a_decorator_that_does_something_is_dropped() {
    let module = parse_under(3, "@staticmethod\n@login_required\n@functools.lru_cache(5)\ndef f(): g()\n");
    let dropped = module.sites.iter().filter(|site| site.operator == "drop-decorator");
    assert_eq!(Vec::from_iter(dropped.map(|site| &module.text[site.span.range()])), ["@login_required"]);
}
