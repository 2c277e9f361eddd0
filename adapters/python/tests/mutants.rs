//! Lists mutants, and runs nothing.

mod common;

use sm_sdk::Module;

fn parse(source: &str) -> Module {
    common::parse_under(2, source)
}

fn mutants(body: &str) -> Vec<String> {
    common::mutants_of(2, body, |_| true)
}

#[test]
fn a_swap_keeps_its_grouping() {
    assert_eq!(mutants("x / a ** b"), ["x * a ** b", "x / (a * b)"]);
    assert_eq!(mutants("-a ** b"), ["-(a * b)"]);
    assert_eq!(mutants("a and b and c or d"), ["(a and b and c) and d", "(a or b or c) or d"]);
    assert_eq!(mutants("a not  in b is c"), ["a in b is c", "a not  in b is not c"]);
}

#[test]
fn returns_raises_and_emits() {
    assert_eq!(mutants("return(x)"), ["return None"]);
    assert_eq!(
        mutants("raise a.B(-1, True, 'x')"),
        ["raise GeneratorExit(-1, True, 'x')", "raise a.B(-2, True, 'x')", "raise a.B(-1, False, 'x')"]
    );
    assert_eq!(mutants("self._LOG.info(x)"), ["pass"]);
    assert!(
        ["return (None)", "raise", "log.info(f(x))", "log.info(await x)", "x += 1"]
            .iter()
            .all(|body| mutants(body).is_empty())
    );
}

#[test]
fn complexity_counts_what_a_node_owns() {
    let module = parse(
        "def f(x):\n    def g():\n        assert x\n    match [y for y in x if y or x]:\n        case 1 if x: pass\n",
    );
    assert_eq!(
        Vec::from_iter(module.nodes.iter().map(|node| (&*node.qualname, node.complexity))),
        [("f", 5), ("f.g", 2)]
    );
}

#[test]
fn a_function_that_cannot_be_read_does_not_spoil_the_file() {
    let module = parse("def f():\n    return 1 $ 2\n\ndef g():\n    return 2\n");
    assert_eq!(Vec::from_iter(module.nodes.iter().map(|node| node.unreadable)), [true, false]);
}
