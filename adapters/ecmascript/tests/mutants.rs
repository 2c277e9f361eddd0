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
fn a_swap_keeps_its_grouping_and_its_statement() {
    assert_eq!(mutants("y = x / a ** b"), ["y = x * a ** b", "y = x / (a * b)"]);
    assert_eq!(mutants("y = a+-b"), ["y = a - -b"]);
    assert_eq!(mutants("y\na && b || c"), ["y\n;(a && b) && c", "y\n;(a || b) || c"]);
}

#[test]
fn returns_throws_and_emits() {
    assert_eq!(mutants("throw new E(1)"), ["throw { message: (new E(1)).message }", "throw new E(2)"]);
    assert_eq!(mutants("try {} catch (e) { throw e }"), ["try {} catch (e) {}"]);
    assert_eq!(mutants("if (a) console.trace(a); else b"), ["if (a) ; else b"]);
    assert!(
        ["return undefined", "a.map((x) => x)", "let y: -1 = import('a' + b)", "log.info(g())"]
            .iter()
            .all(|body| mutants(body).is_empty())
    );
}

#[test]
fn bound_functions_are_nodes_and_callbacks_are_not() {
    let module = parse(
        "const A = memo(React.forwardRef(() => 1)), xs = ys.map(() => 1); class B { c = () => 1; get d() {} } exports.e = function () {}; export default { f() {} };",
    );
    assert_eq!(
        Vec::from_iter(module.nodes.iter().map(|node| &*node.qualname)),
        ["A", "B.c", "B.d", "e", "f"]
    );
}
